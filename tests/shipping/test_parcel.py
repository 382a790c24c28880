import functools
import pickle
import sqlite3
import threading
from contextlib import closing

import pytest

from minimr.errors import JobError
from minimr.shipping import pack, unpack


def test_a_warm_worker_follows_the_parents_surroundings(script):
    script("""
        import os, random
        from os import environ
        from random import random as draw
        call = start_worker()
        def look():
            return os.getcwd(), environ.get("FLAVOUR"), environ["OMP_NUM_THREADS"], environ["PYTHONHASHSEED"], LIMIT
        LIMIT = 1
        os.environ.update(FLAVOUR="mint", OMP_NUM_THREADS="8")
        assert call(look) == (os.getcwd(), "mint", "1", "0", 1)
        LIMIT = 2
        del os.environ["FLAVOUR"]
        os.mkdir("inner")
        os.chdir("inner")
        assert call(look) == (os.getcwd(), None, "1", "0", 2)
        assert call(lambda: draw()) != call(lambda: draw())
    """)


def test_local_modules_get_the_parents_variables_and_keep_the_rest(script):
    modules = {
        "config.py": "LIMIT = 1\nTABLE = {}\nclass Tuning:\n    rate = 1",
        "pkg/__init__.py": "",
        "pkg/late.py": "WORD = 'import'",
        "pkg/lib.py": """
            import threading, config
            from config import TABLE
            LOCK = threading.Lock()
            MISSING = object()
            def hook():
                return "original"
            def look(given, default=MISSING):
                from . import late
                with LOCK:
                    same = given is default is MISSING and TABLE is config.TABLE
                    return config.LIMIT, config.Tuning.rate, TABLE, late.WORD, hook(), same
        """,
    }
    script(
        """
        import os, config, pkg.late
        from minimr.shipping import pack
        from pkg import lib
        from pkg.lib import MISSING, look
        call = start_worker()
        job = lambda: look(MISSING)
        assert call(job) == (1, 1, {}, "import", "original", True)
        import enum
        Colour = enum.Enum("Colour", "RED")
        config.LIMIT, config.Tuning.rate, config.TABLE["a"], pkg.late.WORD = 2, 3, Colour.RED, "parent"
        lib.hook = lambda: "patched"
        assert call(job) == (2, 3, {"a": Colour.RED}, "parent", "patched", True)
        assert pack(job).modules == ("config", "pkg", "pkg.late", "pkg.lib"), pack(job).modules
        """,
        modules,
    )


def test_of_a_package_only_what_the_job_can_reach_is_sent(script):
    modules = {f"app/{name}.py": "VALUE = 1" for name in ("__init__", "server", "tuning")}
    modules["app/jobs.py"] = "def look():\n    import app\n    return app.tuning.VALUE"
    script(
        """
        import app.server, app.tuning
        from app.jobs import look
        from minimr.shipping import pack
        call = start_worker()
        app.tuning.VALUE = 2
        assert (call(look), pack(look).modules) == (2, ("app", "app.jobs", "app.tuning"))
        which = "server"
        assert call(lambda: getattr(app, which).VALUE) == 1
        """,
        modules,
    )


def test_a_warm_worker_sees_edits_even_to_modules_that_the_parent_never_loaded(script):
    script(
        """
        import pathlib
        from minimr.shipping import pack
        call = start_worker()
        def look():
            from space import lazy
            return lazy.VERSION
        assert call(look) == 1 and "space.lazy" in pack(look).modules
        pathlib.Path("space/lazy.py").write_text("VERSION = 22")
        assert call(look) == 22
        """,
        {"space/lazy.py": "VERSION = 1"},
    )


def test_modules_that_a_worker_cannot_import_go_by_value(script):
    modules = {
        "hidden/plugin.py": "class Thing:\n    pass\ndef make():\n    return Thing()",
        "eager.py": """
            import __main__
            def answer():
                return 42
            RESULT = __main__.call(answer)
        """,
    }
    script(
        """
        import importlib.util, sys
        call = start_worker()
        import eager
        assert eager.RESULT == 42
        spec = importlib.util.spec_from_file_location("plugin", "hidden/plugin.py")
        plugin = sys.modules["plugin"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(plugin)
        assert type(call(plugin.make)) is type(call(lambda: plugin.make())) is plugin.Thing
        """,
        modules,
    )


def test_unpacking_in_the_parent_leaves_its_classes_alone():
    class Local:
        version = 1

    parcel = pickle.loads(pickle.dumps(pack(lambda: Local)))
    Local.version = 2
    assert unpack(parcel)() is Local
    assert Local.version == 2


def test_a_parcel_does_not_show_the_environment(monkeypatch):
    monkeypatch.setenv("PASSWORD", "swordfish")
    assert "swordfish" not in repr(pack(len))


def test_an_open_file_is_refused_by_name():
    with open(__file__) as log, pytest.raises(JobError, match=r"(?s)variable 'log' of .*open file.*minimr\.per_worker"):
        pack([lambda: log.read()])


def test_the_variable_is_named_however_deep_the_cause_lies():
    state = {"guards": [threading.Lock()]}

    def inner():
        return state

    with pytest.raises(JobError, match=r"variable 'state' of .*inner\(\).*lock"):
        pack(functools.partial(lambda: inner()))


def test_an_attribute_is_named_when_no_variable_holds_the_cause():
    class Lookup:
        def __init__(self, db):
            self.db = db

    with closing(sqlite3.connect(":memory:")) as db, pytest.raises(JobError, match=r"attribute 'db' of .*Lookup"):
        pack(Lookup(db))
