"""A divisible-load model of MapReduce under partitioning skew.

It follows Berlińska and Drozdowski, "Mitigating Partitioning Skew in MapReduce Computations", and shares no code
with the engine. docs/model.md says how it reads the points that the paper leaves open.
"""

from minimr.model.instances import INSTANCES, Instance
from minimr.model.parameters import ParameterError, Parameters
from minimr.model.simulation import Times, ideal_seconds, simulate

__all__ = ["INSTANCES", "Instance", "ParameterError", "Parameters", "Times", "ideal_seconds", "simulate"]
