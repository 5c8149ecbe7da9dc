"""Simulated agents with ten tools, whose outcome is known for every menu of every problem."""

from dataclasses import dataclass

import numpy as np

TOOLS = 10
MENUS = np.arange(1 << TOOLS, dtype=np.int16)
SIZES = np.bitwise_count(MENUS)
HELD = (MENUS >> np.arange(TOOLS)[:, None] & 1).astype(bool)  # (tools, menus)
# Tools 0 to 5 do six jobs, and 6 can do the first job too. Tool 7 misleads, 8 sways unseen, and 9 does nothing.
JOBS = 6
STAND_IN, MISLEADING, UNSEEN, IDLE = 6, 7, 8, 9


@dataclass(frozen=True)
class World:
    most_needed: int = 3  # jobs that a problem takes
    alone: float = 0.15  # share of problems that need no tool
    hopeless: float = 0.15  # share that fail whatever is offered
    gives_up: bool = False  # calls nothing more once a job cannot be done
    misled: float = 0.2  # share on which the misleading tool is called, and spoils the answer
    flipped: float = 0  # share of routes whose outcome is turned over
    unseen: float = 0  # share of problems that a tool spoils just by being on the menu
    distracts: float = 0  # chance that it does so, afresh on each route
    hints: float = 0  # share of problems that the idle tool's description solves
    silences: bool = False  # ... by making the agent answer without any tool
    crowding: float = 0  # chance of failing with ten tools on the menu; it grows with the square of their number
    stray: float = 0  # chance that each offered tool is called for no reason, afresh on each route
    forgets: float = 0  # chance that a tool which is needed and offered goes uncalled, afresh on each route

    def play(self, problems, random):
        """What each route needed and whether it passed, both (problems, menus)."""

        def some_problems(share):
            return random.random((problems, 1)) < share

        def some_routes(share):
            return random.random((problems, len(MENUS)), np.float32) < share if np.any(share) else np.False_

        # Some jobs come up more often than others.
        jobs = np.argsort(random.gumbel(size=(problems, JOBS)) - 0.25 * np.arange(JOBS), axis=1)[:, ::-1]
        count = np.where(some_problems(self.alone), 0, random.integers(1, self.most_needed + 1, (problems, 1)))
        needed, on_track = np.zeros((problems, len(MENUS)), np.int16), np.ones((problems, len(MENUS)), bool)
        for step in range(self.most_needed):
            job = jobs[:, step : step + 1].astype(np.int16)
            tool = MENUS & 1 << job
            tool = np.where((tool == 0) & (job == 0), MENUS & 1 << STAND_IN, tool)
            tool[(step >= count) | some_routes(self.forgets) | (~on_track & self.gives_up)] = 0
            needed |= tool
            on_track &= (step >= count) | (tool > 0)
        misled, swayed = (
            some_problems(self.misled) & HELD[MISLEADING],
            (some_problems(self.unseen) | some_routes(self.distracts)) & HELD[UNSEEN],
        )
        needed[misled] |= 1 << MISLEADING
        for tool in range(TOOLS if self.stray else 0):
            needed[some_routes(self.stray) & HELD[tool]] |= 1 << tool
        if self.silences:
            needed[swayed] = 0
        crowded = some_routes(self.crowding * (SIZES / TOOLS) ** 2)
        passed = on_track & ~misled & ~swayed & ~crowded & ~some_problems(self.hopeless)
        passed |= some_problems(self.hints) & HELD[IDLE]
        return needed, passed ^ some_routes(self.flipped)


# The estimator was developed on other settings and seeds, with no world in which a tool distracts or hints.
WORLDS = {
    "steady": World(most_needed=2, alone=0.3, gives_up=True),
    "noisy": World(alone=0.1, hopeless=0.25, misled=0.3, flipped=0.08),
    "hurts uncalled": World(most_needed=2, unseen=0.3, misled=0.1),
    "hurts uncalled, noisy": World(gives_up=True, unseen=0.15, flipped=0.1),
    "hurts uncalled, at random": World(most_needed=2, distracts=0.3, flipped=0.03),
    "silences the agent": World(unseen=0.2, silences=True, gives_up=True, flipped=0.05),
    "helps and hurts uncalled": World(unseen=0.2, hints=0.15, flipped=0.05),
    "erratic, crowded": World(most_needed=2, stray=0.05, forgets=0.15, crowding=0.25),
    "calls every tool": World(most_needed=2, stray=1, flipped=0.05),
}
