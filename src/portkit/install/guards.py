"""Find the guards that an update removes or weakens, also if it renames or moves the component that they restrict."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from copy import replace

from portkit.install.effects import Category, Effect

type GuardsBySubject = Mapping[str, Sequence[Effect]]
type _Signature = frozendict[tuple[str, frozenset[str]], int]


def subtract_effects(effects: Sequence[Effect], others: Sequence[Effect]) -> Iterator[Effect]:
    """Yield the multiset difference. Of several effects with one key, those that `others` lacks verbatim remain."""
    counts, verbatim = Counter(effect.key for effect in others), set(others)
    for effect in sorted(effects, key=lambda effect: effect not in verbatim):
        counts[effect.key] -= 1
        if counts[effect.key] < 0:
            yield effect


def group_scoped_guards(effects: Iterable[Effect]) -> dict[str, list[Effect]]:
    """A guard that several copies of a component have is listed once."""
    guards: dict[str, list[Effect]] = {}
    for effect in dict.fromkeys(effects):
        if effect.category is Category.GUARD and effect.is_scoped:
            guards.setdefault(effect.subject, []).append(effect)
    return guards


def find_weakened_guards(old_guards: Sequence[Effect], new_guards: Sequence[Effect]) -> list[Effect]:
    """`old_guards` restrict one component, and `new_guards` its successor, which may have another name."""
    new_guards = [replace(guard, subject=old_guards[0].subject) for guard in new_guards]
    allowed = {guard.key: guard.allowed for guard in new_guards}
    widened = [guard for guard in old_guards if not allowed.get(guard.key, guard.allowed) <= guard.allowed]
    return [*subtract_effects(old_guards, new_guards), *widened]


def find_guards_lost_by_rename(
    removed: GuardsBySubject, added: GuardsBySubject, source_subjects: Collection[str]
) -> Iterator[Effect]:
    """Pair each `removed` component with an `added` one that has its guards, and yield the guards of the others.

    Those are obsolete only if nothing can have replaced the component: no added one is left, and it is not among the
    `source_subjects`.
    """
    candidates: defaultdict[_Signature, list[str]] = defaultdict(list)
    for subject, guards in added.items():
        candidates[_get_signature(guards)].append(subject)
    changed = {}
    for subject, guards in removed.items():
        if equal_subjects := candidates.get(_get_signature(guards)):
            equal_subjects.pop()
        else:
            changed[subject] = guards
    unpaired = [subject for subjects in candidates.values() for subject in subjects]
    for subject, guards in list(changed.items()):
        if successor := next((each for each in unpaired if not find_weakened_guards(guards, added[each])), None):
            unpaired.remove(successor)
            del changed[subject]
    for subject, guards in changed.items():
        if unpaired:
            for guard in find_weakened_guards(guards, added[unpaired[0]]):
                yield replace(guard, detail=f"{guard.detail} (the new {unpaired[0]} lacks it)")
        elif subject in source_subjects:
            yield from guards


def _get_signature(guards: Iterable[Effect]) -> _Signature:
    return frozendict(Counter((guard.identity, guard.allowed) for guard in guards))
