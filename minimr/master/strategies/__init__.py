"""Skew strategies. Each is only a policy that hands out ranges of keys."""

from minimr.master.strategies.adaptive import Adaptive
from minimr.master.strategies.base import Leftover, Scene, Strategy
from minimr.master.strategies.dynamic import Dynamic
from minimr.master.strategies.fine import Fine
from minimr.master.strategies.hashed import Hash

STRATEGIES: dict[str, type[Strategy]] = {"hash": Hash, "fine": Fine, "dynamic": Dynamic, "adaptive": Adaptive}

__all__ = ["STRATEGIES", "Leftover", "Scene", "Strategy"]
