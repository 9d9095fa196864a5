from boards.models.boards import Board, IndexedTask, NamedRef, WorkedBranch
from boards.models.history import Attendance, HistoryEntry, RemovedTask
from boards.models.overlaps import ChangedPath, Overlap, ReportedWorktree
from boards.models.usage import Budget, ModelPrice, Overrun, ReportedTotals, Usage

__all__ = [
    "Attendance",
    "Board",
    "Budget",
    "ChangedPath",
    "HistoryEntry",
    "IndexedTask",
    "ModelPrice",
    "NamedRef",
    "Overlap",
    "Overrun",
    "RemovedTask",
    "ReportedTotals",
    "ReportedWorktree",
    "Usage",
    "WorkedBranch",
]
