from boards.models.boards import Board, IndexedTask, NamedRef, WorkedBranch
from boards.models.history import Attendance, HistoryEntry, RemovedTask

__all__ = ["Attendance", "Board", "HistoryEntry", "IndexedTask", "NamedRef", "RemovedTask", "WorkedBranch"]
