"""Which VMs are alike, as far as some rules can tell. Whatever remembers an answer of the fit check goes by this."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from operator import attrgetter

from ..model import NO_NAMES, Host, Names, Vm
from .assignments import Bundle, Consents, no_consents
from .facts import Fact, Question
from .ledger import Ledger
from .rules import RULES, facts_of


class FitKey:
    """VMs with equal keys get the same refusals from every host, for as long as the ledger does not change.

    The facts are those of all the rules, unless they are given. With `among`, equal keys promise less and are more
    common: the same ones of those hosts refuse, though maybe in other words.
    """

    def __init__(
        self, ledger: Ledger, facts: Iterable[Fact] | None = None, among: Sequence[Host] | None = None
    ) -> None:
        distinct = dict.fromkeys(facts_of(RULES) if facts is None else facts)
        paths = [fact for fact in distinct if isinstance(fact, str)]
        derived = (fact for fact in distinct if not isinstance(fact, str))
        self._question = Question(ledger, among or ())
        self._plain = attrgetter(*paths) if paths else None
        self._derived = [fact.value if among is None else fact.coarse or fact.value for fact in derived]

    def of(self, vm: Vm, allow: Names = NO_NAMES) -> Hashable:
        key: list[Hashable] = [self._plain and self._plain(vm)]
        for value in self._derived:
            key.append(value(self._question, vm, allow))
        return tuple(key)

    def of_bundle(self, bundle: Bundle, consents: Consents = no_consents) -> Hashable:
        """Its VMs also meet each other, so the groups that keep two of them apart count, with their names."""
        keys = [self.of(vm, consents(vm)) for vm in bundle]
        if len(bundle) > 1:
            groups = Counter(group for vm in bundle for group in self._question.ledger.groups.apart(vm))
            keys += [vm.id for vm in bundle] if max(groups.values(), default=0) > 1 else []
        return tuple(keys)
