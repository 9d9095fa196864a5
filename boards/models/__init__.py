from boards.models.boards import Board, IndexedTask, NamedRef, WorkedBranch
from boards.models.history import Attendance, HistoryEntry, RemovedTask
from boards.models.usage import Budget, ModelPrice, Overrun, ReportedTotals, Usage

__all__ = [
    "Attendance",
    "Board",
    "Budget",
    "HistoryEntry",
    "IndexedTask",
    "ModelPrice",
    "NamedRef",
    "Overrun",
    "RemovedTask",
    "ReportedTotals",
    "Usage",
    "WorkedBranch",
]
