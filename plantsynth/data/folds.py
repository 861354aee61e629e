"""Who goes where: k-fold by group for roots, and leave-p-out by class for seedlings."""

from collections import Counter, defaultdict
from collections.abc import Collection, Hashable, Sequence
from itertools import combinations

from plantsynth.common.errors import UserError, check_count
from plantsynth.common.files import text_digest


def fold_of_groups(groups: Sequence[str], folds: int, seed: int) -> dict[str, int]:
    """The largest group goes first, each to the fold that has the fewest images so far."""
    sizes = Counter(groups)
    if len(sizes) < folds:
        raise UserError(
            f"{len(sizes)} group(s) of images cannot fill {folds} folds; lower data.folds, "
            "train on all with fold=all, or set data.group=image or data.group=region (bands)"
        )
    filled, assigned = [0] * folds, {}
    for name in sorted(sizes, key=lambda name: (-sizes[name], text_digest(seed, name))):
        assigned[name] = fold = filled.index(min(filled))
        filled[fold] += sizes[name]
    return assigned


def stratified_parts(
    labels: Sequence[Hashable],
    identities: Sequence[str],
    parts: int,
    seed: int,
    late: Collection[str] = (),
) -> list[int]:
    """Deals each class out evenly. Images with one identity stay together, even across classes.

    The `late` identities are dealt last, so that they move no other.
    """
    members = defaultdict(list)
    for index, identity in enumerate(identities):
        members[identity].append(index)
    assigned = [0] * len(labels)
    by_class: Counter[tuple[Hashable, int]] = Counter()
    overall: Counter[int] = Counter()
    for identity in sorted(members, key=lambda name: (name in late, text_digest(seed, name))):
        label = labels[members[identity][0]]
        part = min(range(parts), key=lambda p: (by_class[label, p], overall[p]))
        for index in members[identity]:
            assigned[index] = part
            by_class[labels[index], part] += 1
            overall[part] += 1
    return assigned


def judge_parts(parts: int, left_out: float, split: int) -> tuple[int, ...]:
    """The parts that train the judge in one split. The rest test it, and train the generator."""
    check_count("data.parts", parts, 2, 12)
    count = parts * (1 - left_out)
    if abs(count - round(count)) > 0.01 or not 0 < round(count) < parts:
        example = round(parts // 2 / parts, 3)
        raise UserError(f"data.left_out={left_out} must be whole parts of {parts}, like {example}")
    splits = list(combinations(range(parts), round(count)))
    check_count("split", split, 0, len(splits) - 1)
    return splits[split]
