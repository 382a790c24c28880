"""Runs attempts on a Dask cluster, where each Dask worker is a *node*.

Dask gives the list of nodes, a way to start code on them, and connections. It is given no tasks.

In the client:   `cluster` is the backend; `members` keeps a `link` to each node; `holdings` knows who has which input.
In each node:    the `agent` opens a `session` for each job, which runs ordinary worker processes, one for each of the
                 node's threads. Its `exchange` gets runs from other nodes.
In each worker:  `fetching` asks the node for those, ahead of need.

A link and its session talk over one `line`. When that breaks, for whatever reason, the client has lost the node and
the node has lost the job, and each cleans up by itself.
"""
