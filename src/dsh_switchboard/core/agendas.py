"""Each conversation's goal and checklist, which outlast its sessions, and how the agent sees them."""

from __future__ import annotations

from dataclasses import replace

from pydantic import BaseModel

from dsh_switchboard.core.directory import Directory
from dsh_switchboard.core.modes import MODES
from dsh_switchboard.core.seams import Refusal, Scene, Tool
from dsh_switchboard.core.tasks import Tasks
from dsh_switchboard.model.agenda import Agenda, Item
from dsh_switchboard.model.chat import Address
from dsh_switchboard.model.inbound import Message
from dsh_switchboard.model.step import Denied
from dsh_switchboard.model.turn import Origin, Turn
from dsh_switchboard.store import agendas
from dsh_switchboard.store.database import Database
from dsh_switchboard.text.inert import foreign, one_line, well_formed

MOST_TASKS = 50
LONGEST_ITEM = 1_000


class TickTask(BaseModel):
    """Mark an item of this conversation's checklist as done."""

    number: int


class Agendas:
    def __init__(self, database: Database, directory: Directory, tasks: Tasks) -> None:
        self._database, self._directory, self._tasks = database, directory, tasks
        self._agendas: dict[Address, Agenda] = {}
        self.tool = Tool(
            "tick_task",
            TickTask,
            self._tick_for_agent,
            frozenset(MODES),
            read_only=True,
            is_offered=self._is_of_use,
        )

    async def load(self) -> None:
        self._agendas = await self._database.run(agendas.load_all)

    def of(self, address: Address) -> Agenda:
        return self._agendas.get(address, Agenda())

    async def set_goal(self, address: Address, goal: Item | None) -> None:
        await self._save(address, replace(self.of(address), goal=goal and _checked(goal)))

    async def add(self, address: Address, text: str) -> None:
        agenda = self.of(address)
        if len(agenda.tasks) >= MOST_TASKS:
            raise Refusal("agenda.full", most=MOST_TASKS)
        await self._save(address, replace(agenda, tasks=(*agenda.tasks, _checked(Item(text)))))

    async def tick(self, address: Address, *numbers: int, remove: bool = False) -> None:
        agenda = self.of(address)
        for number in numbers:
            if not 1 <= number <= len(agenda.tasks):
                raise Refusal("agenda.no_such_task", number=number)
        kept = ((n, item) for n, item in enumerate(agenda.tasks, 1) if not (remove and n in numbers))
        tasks = tuple(replace(item, done=item.done or n in numbers) for n, item in kept)
        await self._save(address, replace(agenda, tasks=tasks))

    async def brief(self, scene: Scene, _message: Message) -> str:
        agenda = self.of(scene.address)
        goal = [f"Goal: {foreign(agenda.goal.text)}"] if agenda.goal and not agenda.goal.done else []
        if not goal and all(task.done for task in agenda.tasks):
            return ""
        tasks = [f"{n}. [{'x' if t.done else ' '}] {foreign(t.text)}" for n, t in enumerate(agenda.tasks, 1)]
        head = "⟦Agenda of this conversation, as it stands now. Call tick_task when you finish an item.⟧"
        return "\n".join([head, *goal, *tasks, "⟦End of agenda⟧"])

    def turn_ended(self, scene: Scene, turn: Turn) -> None:
        goal = self.of(scene.address).goal
        is_driven = goal and any(
            item.origin is Origin.GOAL and goal.text[:40] in item.text for item in turn.inputs
        )
        if goal and is_driven and any(call.reached_goal for call in turn.calls.values()):
            self._tasks.spawn(self.set_goal(scene.address, replace(goal, done=True)))

    def _is_of_use(self, scene: Scene) -> bool:
        return not scene.restricted or bool(self.of(scene.address).tasks)

    async def _tick_for_agent(self, arguments: TickTask, scene: Scene) -> str:
        if self._directory.role(scene.address, scene.principal) < self._directory.keeper_role(scene.address):
            raise Denied("this person may not change the checklist")
        try:
            await self.tick(scene.address, arguments.number)
        except Refusal:
            raise Denied("the checklist has no item with that number") from None
        return "Ticked."

    async def _save(self, address: Address, agenda: Agenda) -> None:
        self._agendas[address] = agenda
        await self._database.run(agendas.save, address, agenda)


def _checked(item: Item) -> Item:
    if len(item.text) > LONGEST_ITEM:
        raise Refusal("limit.too_long", most=f"{LONGEST_ITEM:,}")
    return replace(item, text=one_line(well_formed(item.text)))
