"""What the plant wants done when a limit's alarm comes."""

from dataclasses import dataclass

from clearwell.errors import ClearwellError
from clearwell.language import say
from clearwell.live.alarms.conditions import AlarmKind, name_tag_scope
from clearwell.live.alarms.states import Alarm
from clearwell.live.config.alarms import Group
from clearwell.live.record.record import Record
from clearwell.live.record.tags import Tags
from clearwell.messages import format_whole

MAX_INSTRUCTION = 1000  # letters


@dataclass(frozen=True)
class Instructions:
    """A limit is known here as its breaches are: by a tag's scope and a side, or the permit's and a name."""

    record: Record

    def all(self) -> dict[tuple[str, str], str]:
        rows = self.record.database.query("SELECT * FROM instructions")
        return {(scope, subject): text for scope, subject, text in rows}

    def find(self, alarm: Alarm) -> str:
        """That of the limit which it says is breached, or may be."""
        if alarm.kind.group is Group.BLIND_SPOTS:
            return ""
        scope = (
            find_target_scope(self.record.tags, alarm.scope)
            if alarm.kind is AlarmKind.LIKELY
            else alarm.scope
        )
        query = "SELECT text FROM instructions WHERE scope = ? AND subject = ?"
        return next((str(text) for (text,) in self.record.database.query(query, scope, alarm.subject)), "")

    def save(self, scope: str, subject: str, text: str) -> None:
        """An empty one is removed."""
        if len(text := text.strip().replace("\r\n", "\n")) > MAX_INSTRUCTION:
            raise ClearwellError(
                say("An instruction may have up to {most} letters.", most=format_whole(MAX_INSTRUCTION))
            )
        with self.record.database.writing() as db:
            db.execute("DELETE FROM instructions WHERE scope = ? AND subject = ?", [scope, subject])
            if text:
                db.execute("INSERT INTO instructions VALUES (?, ?, ?)", [scope, subject, text])


def find_target_scope(tags: Tags, sensor: str) -> str:
    """That of the tag which it predicts, or its own if it has none."""
    for tag, _ in tags.of_sensor(sensor).values():
        if any(use.sensor == sensor and use.target and use.active for use in tag.uses):
            return name_tag_scope(tag.id)
    return sensor
