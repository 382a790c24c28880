"""Which nodes have which inputs. This runs on the Dask client's event loop.

A *holding* is all the files that the same nodes had when they were listed. The master knows only its number.
"""

import asyncio
import os
from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

from minimr.backends.dask import disk
from minimr.backends.dask.line import Broken
from minimr.backends.dask.link import Link
from minimr.backends.dask.members import Members
from minimr.errors import UsageError
from minimr.formats import File
from minimr.formats.base import Extent
from minimr.formats.layout import Question, extents
from minimr.formats.listing import NoMatch, is_url


class Holdings:
    def __init__(self, members: Members) -> None:
        self._members, self._cwd = members, os.getcwd()
        self._specs: list[str] = []
        self._copies: defaultdict[str, dict[Link, File]] = defaultdict(dict)  # by path
        self.numbers: dict[str, int] = {}  # of each path's holding; the scarcest come first

    async def list_files(self, spec: str) -> list[File]:
        """All the files that an input means on any node. The client's own view only shows what they lack."""
        mine, theirs = await asyncio.gather(self._list(None, spec), self._members.each(lambda n: self._list(n, spec)))
        if isinstance(mine, list) and any(file.size < 0 for file in mine):
            if all(file.size < 0 for file in mine):
                return mine  # pipes, which the client drains
            raise UsageError(f"on a cluster, the input {spec!r} cannot match both pipes and files")
        found: defaultdict[str, dict[Link, File]] = defaultdict(dict)
        for link, files in theirs.items():
            if isinstance(files, UsageError) and not (isinstance(files, NoMatch) or is_url(spec)):
                raise UsageError(f"on the node {link.node}: {files}")  # it may have files that no other has
            for file in files if isinstance(files, list) else ():
                if file.size >= 0:
                    found[file.path][link] = file
        if isinstance(mine, UsageError):
            if not found:
                raise UsageError(f"{mine}, here or on any node") if isinstance(mine, NoMatch) else mine
        elif unread := [file.label for file in mine if file.path not in found]:
            cause = next((f" ({link.node}: {why})" for link, why in theirs.items() if isinstance(why, UsageError)), "")
            raise UsageError(
                f"no node can read the input {unread[0]}{cause}. Put it in a shared folder, at a URL or on a node."
            )
        await self._check_alike(found)
        self._specs.append(spec)
        self._copies.update(found)
        return [min(found[path].values(), key=lambda file: file.stamp) for path in sorted(found)]

    def settle(self) -> None:
        """Number the holdings, once all is listed."""
        holders = {path: frozenset(copies) for path, copies in self._copies.items()}
        numbers = {links: number for number, links in enumerate(sorted(dict.fromkeys(holders.values()), key=len))}
        self.numbers = {path: numbers[links] for path, links in holders.items()}
        for link in self._members.links.values():
            self._grant(link, {path: copies[link] for path, copies in self._copies.items() if link in copies})

    async def survey(self, link: Link) -> None:
        """Find what a newcomer has. Only a file with a size and a time that are known is trusted."""
        files = {}
        for spec in self._specs:
            listed = await self._list(link, spec)
            for file in listed if isinstance(listed, list) else ():
                known = self._copies.get(file.path, {}).values()
                if any((file.size, file.stamp) == (copy.size, copy.stamp) for copy in known):
                    files[file.path] = self._copies[file.path][link] = file
        self._grant(link, files)

    async def extents(self, questions: Sequence[Question]) -> list[Extent]:
        """Have each file sized up by a node that has it, or by the client if it is the client's own."""
        asked: defaultdict[Link | None, list[int]] = defaultdict(list)
        for index, (_, file, _) in enumerate(questions):
            asked[self._holder(file, index)].append(index)
        answers = await asyncio.gather(*(self._ask(link, [questions[n] for n in asked[link]]) for link in asked))
        found = dict(zip(chain(*asked.values()), chain(*answers), strict=True))
        return [found[index] for index in range(len(questions))]

    async def _ask(self, link: Link | None, questions: list[Question]) -> list[Extent]:
        if link is None:
            return await asyncio.to_thread(extents, questions)
        try:
            return list(await link.call(extents, [(f, self._copies[file.path][link], n) for f, file, n in questions]))
        except Broken:
            await asyncio.sleep(0)  # for it to be struck off
            return await self.extents(questions)

    def _holder(self, file: File, turn: int) -> Link | None:
        if file.path not in self._copies:
            return None
        if live := [link for link in self._copies[file.path] if self._members.links.get(link.node) is link]:
            return live[turn % len(live)]
        raise UsageError(f"no node that is left can read the input {file.label}")

    def _grant(self, link: Link, files: dict[str, File]) -> None:
        lacking = {number for path, number in self.numbers.items() if path not in files}
        link.holds = frozenset(self.numbers.values()) - lacking
        link.stamps = {path: file.stamp for path, file in files.items()}

    async def _list(self, link: Link | None, spec: str) -> list[File] | UsageError:
        files: list[File]
        try:
            files = await (link.call if link else asyncio.to_thread)(disk.readable_files, spec, self._cwd)
        except UsageError as error:
            return error
        return files

    async def _check_alike(self, found: dict[str, dict[Link, File]]) -> None:
        """One path is one file, or some of its versions would be passed over. Copies may differ in their times."""
        doubted = defaultdict(list)
        for path, copies in found.items():
            _refuse_unlike(path, {link: file.size for link, file in copies.items()})
            if len(stamps := {file.stamp: link for link, file in copies.items()}) > 1:
                for link in stamps.values():
                    doubted[link].append(path)
        digests: defaultdict[str, dict[Link, int]] = defaultdict(dict)
        answers = await self._members.each(lambda link: link.call(disk.digests, doubted[link]), doubted)
        for link, some in answers.items():
            for path, digest in zip(doubted[link], some, strict=True):
                digests[path][link] = digest
        for path, marks in digests.items():
            _refuse_unlike(path, marks)


def _refuse_unlike(path: str, marks: dict[Link, int]) -> None:
    if len(kinds := {mark: link.node for link, mark in marks.items()}) > 1:
        first, second, *_ = sorted(kinds.values())
        raise UsageError(
            f"the input {path} differs between the nodes {first} and {second}. Give different files different names."
        )
