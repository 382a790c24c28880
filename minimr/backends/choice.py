"""From the `workers` setting to a backend. Each is imported only when it is used."""

from importlib.util import find_spec

from minimr.backends.base import Backend
from minimr.errors import UsageError
from minimr.settings import Settings


def local_backend(count: int) -> Backend:
    if count == 0:
        from minimr.backends.inline import Inline

        return Inline()
    from minimr.backends.processes import Processes

    return Processes(count)


def open_backend(settings: Settings) -> Backend:
    if isinstance(settings.workers, int):
        return local_backend(settings.workers)
    if isinstance(settings.workers, str) or hasattr(settings.workers, "scheduler_info"):
        if not find_spec("distributed"):
            raise UsageError("running on a Dask cluster needs the extra minimr[cluster]")
        from minimr.backends.dask.cluster import Cluster

        return Cluster(settings.workers, settings.heartbeat_timeout)
    raise UsageError(f"workers must be a count, a minimr.Workers pool or a Dask client, not {settings.workers!r}")
