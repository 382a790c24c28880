"""Compares skew strategies on a user's own job: by running it, or by replaying what its keys cost."""
