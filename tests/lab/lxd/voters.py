"""Who holds the database: three voters and two stand-bys at most, chosen again when a member joins or is lost."""

from __future__ import annotations

from lab.lxd.state import State

VOTERS = 3
STANDBYS = 2


def elect(lxd: State) -> None:
    members = list(lxd.members.values())
    if len(members) == 1:
        members[0].duty = "leader"
    if not lxd.has_quorum:
        return
    # Two voters would be less safe than one.
    wanted = VOTERS if len(members) >= VOTERS else 1
    for member in members:
        sound = [one for one in members if one.votes and not one.offline]
        if not member.votes and not member.dead and len(sound) < wanted:
            member.duty = "voter"
            for lost in [one for one in members if one.votes and one.offline][:1]:
                lost.duty = "spare"
    others = [member for member in members if not member.votes]
    standbys = [member for member in others if not member.offline][:STANDBYS]
    for member in others:
        member.duty = "standby" if member in standbys else "spare"
    voters = [member for member in members if member.votes]
    leader = min(voters, key=lambda member: (member.dead, member.duty != "leader"))
    for member in voters:
        member.duty = "leader" if member is leader else "voter"
