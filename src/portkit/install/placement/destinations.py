"""Choose one destination per target for a component, by the cost that the load model predicts for each combination."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from enum import Enum, auto
from functools import cache, partial
from itertools import chain, product
from math import prod
from typing import NamedTuple

from msgspec import Struct

from portkit.adapters import Destination, Form, InstallPaths
from portkit.install.placement.probes import Predictor, create_probe
from portkit.load_model.conditions import SESSIONS, Violation, describe_status
from portkit.load_model.files import FileSet

_WIDEST_SESSION, _NARROWEST_SESSION = SESSIONS[0], SESSIONS[-1]
_SHARED_FILE_FORMS = (Form.CONCATENATED, Form.ENTRY)
SINGLE_WRITER_FORMS = (Form.SKILL, Form.CONCATENATED)
"""The forms that paths of several clients take, and whose bytes are specific to the target that writes them."""
_MAX_ENUMERATED_COMBINATIONS = 1024


class Content(Struct, frozen=True):
    """What a target needs from a component. Only equality between targets matters, so a number stands for each value.

    A target can use another's copy if `meaning` is equal, and write the same portable skill if `text` is equal too.
    `name` is set for a skill with support files, and is the name of its directory.
    """

    meaning: int = 0
    text: int = 0
    name: str = ""


class Defect(Enum):
    """How a target loads a component, other than once and in its own form."""

    MISSING = auto()
    FOREIGN = auto()
    DUPLICATED = auto()


class Shortfall(NamedTuple):
    """`path` is the file or directory of the copy concerned, and `reason` a predicate about that copy."""

    defect: Defect
    target: str
    path: str
    reason: str = ""


class Choice(Struct, frozen=True):
    """The best destinations by target, and their defects. `hidden` has each item with the path that hides it."""

    destinations: Mapping[str, Destination]
    hidden: Sequence[tuple[str, Violation]]
    shortfalls: Sequence[Shortfall]


class _Candidate(Struct, frozen=True):
    """A destination of `target`. `rank` is its index in the adapter. No other client reads a private one.

    `accepts_any_copy` marks a shared destination at the target's default path, which may be its only path.
    """

    target: str
    destination: Destination
    rank: int
    location: str
    is_private: bool
    creates_file: bool
    accepts_any_copy: bool
    hidden: tuple[Violation, ...]


type _Combination = tuple[_Candidate, ...]


class _Cost(NamedTuple):
    """Compared field by field, so the order is the policy."""

    hidden: int
    missing: int
    conditional: int
    """Targets in which the component depends on trust, approval or the working directory."""
    unconventional: int
    """New files that take precedence over the conventional one, and so would hide it once somebody creates that."""
    foreign: int
    duplicated: int
    copies: int
    created_files: int
    rank: int


class DestinationSelector:
    """Selects destinations for the components of one feature. Each target's default is first in `destinations`."""

    def __init__(
        self,
        files: FileSet,
        clients: Sequence[str],
        destinations: Mapping[str, Sequence[Destination]],
        methods: Mapping[str, InstallPaths],
        text_size: int = 0,
    ) -> None:
        probes = {
            (target, destination): create_probe(destination, methods[target], text_size)
            for target, candidates in destinations.items()
            for destination in candidates
        }
        self._predictor = predictor = Predictor(files, probes.values())
        locations = {files.reader.resolve_path(destination.path): "" for _, destination in probes}
        locations |= {
            files.reader.resolve_path(destination.path): predictor.get_location(probe)
            for (_, destination), probe in probes.items()
            if probe.category
        }
        self._choices: dict[Hashable, Choice] = {}
        self._candidates: dict[str, list[_Candidate]] = {target: [] for target in destinations}
        for (target, destination), probe in probes.items():
            location = predictor.get_location(probe)
            if destination.form is Form.SHARED:
                location = locations[files.reader.resolve_path(destination.path)]
            is_private = destination.form is not Form.SHARED and location not in predictor.list_readable(target)
            creates_file = destination.form in _SHARED_FILE_FORMS and not predictor.has_file(destination.path)
            rank, hidden = len(self._candidates[target]), tuple(predictor.list_hidden_items(probe, clients))
            accepts_any_copy = destination == Destination(Form.SHARED, destinations[target][0].path)
            self._candidates[target].append(
                _Candidate(target, destination, rank, location, is_private, creates_file, accepts_any_copy, hidden)
            )

    def select_destinations(self, contents: Mapping[str, Content], *, is_pinned: bool) -> Choice:
        """`contents` has the targets that get the component. If it `is_pinned`, each keeps its default path."""
        key = tuple((target, each.meaning, each.text) for target, each in contents.items()), is_pinned
        if key not in self._choices:
            self._choices[key] = self._search_destinations(contents, is_pinned=is_pinned)
        return self._choices[key]

    def _search_destinations(self, contents: Mapping[str, Content], *, is_pinned: bool) -> Choice:
        options = [
            [each for each in self._candidates[target] if not (is_pinned and each.rank) or each.accepts_any_copy]
            for target in contents
            if self._candidates[target]
        ]
        compute_cost = partial(self._compute_cost, contents=contents)
        if prod(map(len, options)) <= _MAX_ENUMERATED_COMBINATIONS:
            best = min((each for each in product(*options) if not _count_invalid(each, contents)), key=compute_cost)
        else:
            best = _search_locally(options, contents, compute_cost)
        hidden = [(candidate.destination.path, violation) for candidate in best for violation in candidate.hidden]
        shortfalls = list(self._find_shortfalls(best, contents))
        return Choice({candidate.target: candidate.destination for candidate in best}, hidden, shortfalls)

    def _compute_cost(self, combination: Sequence[_Candidate], contents: Mapping[str, Content]) -> _Cost:
        defects = [shortfall.defect for shortfall in self._find_shortfalls(combination, contents)]
        locations = frozenset(_map_writers(combination))
        return _Cost(
            hidden=sum(len(candidate.hidden) for candidate in combination),
            missing=defects.count(Defect.MISSING),
            conditional=sum(self._is_conditional(candidate, locations) for candidate in combination),
            unconventional=sum(candidate.creates_file and candidate.rank > 0 for candidate in combination),
            foreign=defects.count(Defect.FOREIGN),
            duplicated=defects.count(Defect.DUPLICATED),
            copies=len(locations),
            created_files=sum(candidate.creates_file for candidate in combination),
            rank=sum(candidate.rank for candidate in combination),
        )

    def _is_conditional(self, candidate: _Candidate, locations: frozenset[str]) -> bool:
        if candidate.destination.form is Form.HOOK:
            return True
        if candidate.is_private:  # An import, or a path in a config file, loads whenever the default destination does.
            candidate = self._candidates[candidate.target][0]
            locations = frozenset([candidate.location])
        prediction = self._predictor.predict_loading(candidate.target, locations, _NARROWEST_SESSION)
        return not (candidate.is_private or prediction.copy_count)

    def _find_shortfalls(
        self, combination: Sequence[_Candidate], contents: Mapping[str, Content]
    ) -> Iterator[Shortfall]:
        writers = _map_writers(combination)
        locations, chosen = frozenset(writers), {candidate.target: candidate for candidate in combination}
        for target in self._candidates:
            prediction = self._predictor.predict_loading(target, locations, _WIDEST_SESSION)
            selected = chosen.get(target)
            others = sorted((prediction.loaded | prediction.arbitrary) - {selected and selected.location})
            copy_count = prediction.copy_count + bool(selected and selected.is_private)
            if selected and not copy_count:
                reason = describe_status(prediction.excluded[0]) if prediction.excluded else "is not read"
                yield Shortfall(Defect.MISSING, target, selected.destination.path, reason)
            elif selected and copy_count > 1:
                yield Shortfall(Defect.DUPLICATED, target, writers[others[0]].destination.path)
            else:
                is_unchecked = (
                    selected
                    and selected.location in writers
                    and (selected.accepts_any_copy or _is_symlinked(selected, writers[selected.location]))
                )
                for writer in (
                    writers[location] for location in ([selected.location] if selected and is_unchecked else others)
                ):
                    if not (selected and _can_use_copy(target, writer, contents)):
                        yield Shortfall(Defect.FOREIGN, target, writer.destination.path)


def _map_writers(combination: Sequence[_Candidate]) -> dict[str, _Candidate]:
    """Return the first candidate that writes to each location."""
    return {each.location: each for each in reversed(combination) if each.destination.form is not Form.SHARED}


def _search_locally(
    options: Sequence[Sequence[_Candidate]],
    contents: Mapping[str, Content],
    compute_cost: Callable[[_Combination], _Cost],
) -> _Combination:
    """Return a local minimum of `compute_cost`, for when `options` have too many combinations to enumerate.

    A shared copy lowers the cost only once several targets use it, so one descent starts from each such copy.
    """
    rank_combination = cache(lambda combination: (_count_invalid(combination, contents), compute_cost(combination)))

    def descend_from(combination: _Combination) -> _Combination:
        previous = None
        while combination != previous:
            previous = combination
            for index, candidates in enumerate(options):
                neighbors = ((*combination[:index], each, *combination[index + 1 :]) for each in candidates)
                combination = min(combination, *neighbors, key=rank_combination)
        return combination

    def create_start(writer: _Candidate) -> _Combination:
        """Every other target that can uses the copy of `writer`."""

        def select_candidate(candidates: Sequence[_Candidate]) -> _Candidate:
            readers = (each for each in candidates if each.location == writer.location)
            return next((each for each in readers if not _count_invalid((writer, each), contents)), candidates[0])

        return tuple(writer if writer in candidates else select_candidate(candidates) for candidates in options)

    counts = Counter(location for candidates in options for location in {each.location for each in candidates})
    writers = (
        each for each in chain(*options) if counts[each.location] > 1 and each.destination.form is not Form.SHARED
    )
    starts = dict.fromkeys([tuple(candidates[0] for candidates in options), *map(create_start, writers)])
    return min(map(descend_from, starts), key=rank_combination)


def _count_invalid(combination: Sequence[_Candidate], contents: Mapping[str, Content]) -> int:
    """A shared destination needs a usable copy, and the writers of one path must agree on its bytes."""
    writers = _map_writers(combination)

    def is_valid(candidate: _Candidate) -> bool:
        form, writer = candidate.destination.form, writers.get(candidate.location)
        if not writer:
            return False
        if writer is candidate or candidate.accepts_any_copy or _is_symlinked(candidate, writer):
            return True
        writes_same_path = form is not Form.SHARED and candidate.destination.path == writer.destination.path
        if writes_same_path and (form in SINGLE_WRITER_FORMS or writer.destination.form in SINGLE_WRITER_FORMS):
            return False
        return form not in (Form.SHARED, Form.PORTABLE_SKILL) or _can_use_copy(candidate.target, writer, contents)

    return sum(not is_valid(candidate) for candidate in combination)


def _is_symlinked(candidate: _Candidate, writer: _Candidate) -> bool:
    """A symlink can make two paths one file, which then has the bytes of `writer` whether or not they agree."""
    return candidate.destination.form is Form.PORTABLE_SKILL and candidate.destination.path != writer.destination.path


def _can_use_copy(target: str, writer: _Candidate, contents: Mapping[str, Content]) -> bool:
    if writer.destination.form is Form.PORTABLE_SKILL:
        return contents[target].text == contents[writer.target].text
    return contents[target].meaning == contents[writer.target].meaning
