def test_the_parent_gets_its_own_classes_back_untouched(script):
    script("""
        import collections, dataclasses, enum, typing
        from minimr.pickling import class_token
        SCALE = 1
        @dataclasses.dataclass
        class Point:
            x: int
            origin = "parent"
            def scaled(self):
                return self.x * SCALE
        @dataclasses.dataclass(slots=True)
        class Slim:
            x: int
            y: list = dataclasses.field(default_factory=list)
        class Edge(typing.NamedTuple):
            a: int
        Pair = collections.namedtuple("Pair", "a b")
        Colour = enum.Enum("Colour", "RED GREEN")
        Access = enum.Flag("Access", "READ WRITE")
        def make():
            Point.origin = "worker"
            values = [Point(2), Slim(1), Edge(1), Pair(1, 2), Colour.RED, Access.READ | Access.WRITE]
            return values, [class_token(type(value)) for value in values]
        values, tokens = start_worker()(make)
        assert values == [Point(2), Slim(1), (1,), (1, 2), Colour.RED, Access(3)]
        assert [type(value) for value in values] == [Point, Slim, Edge, Pair, Colour, Access]
        assert tokens == [class_token(type(value)) for value in values] and tokens[0] == "__main__:Point#1"
        SCALE = 10
        assert (Point.origin, values[0].scaled()) == ("parent", 20)
    """)


def test_caches_properties_and_enum_attributes_work_in_a_worker(script):
    script("""
        import abc, enum, functools
        @functools.lru_cache(maxsize=99)
        def fibonacci(n):
            return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)
        class Shape(abc.ABC):
            def sides(self):
                return 2
        class Square(Shape):
            @functools.cached_property
            def area(self):
                return super().sides() ** 2
        class Planet(enum.Enum):
            EARTH = HOME = (6.0, 6.4)
            def __init__(self, mass, radius):
                self.mass = mass
        def use():
            return fibonacci(80), fibonacci.cache_info().maxsize, Square().area, Planet.HOME.mass, Planet.EARTH
        assert start_worker()(use) == (23416728348467685, 99, 4, 6.0, Planet.EARTH)
    """)


def test_classes_that_only_values_name_reach_later_jobs_afresh(script):
    script("""
        import gc, threading
        from minimr.pickling import freeze
        call = start_worker()
        RATE = 2
        def frozen_instance(offset):
            class Local:
                def value(self):
                    return RATE + offset
            return freeze(Local())
        class Unsendable:
            lock = threading.Lock()
        freeze(Unsendable())
        first, second = frozen_instance(10), frozen_instance(20)
        gc.collect()
        assert call(lambda a, b: (a.value(), b.value()), first, second) == (12, 22)
        RATE = 3
        assert call(lambda a: a.value(), first) == 13
    """)


def test_classes_and_functions_born_in_a_worker_travel_with_their_values(script):
    script("""
        import collections, dataclasses
        @dataclasses.dataclass
        class Base:
            x: int
        def make():
            class Child(Base):
                pass
            return Child(1), collections.namedtuple("Row", "a")(5), lambda: Base(7)
        child, row, function = start_worker()(make)
        assert isinstance(child, Base) and row.a == 5 and function() == Base(7)
    """)
