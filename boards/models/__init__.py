from boards.models.boards import Board, IndexedTask, NamedRef, WorkedBranch

__all__ = ["Board", "IndexedTask", "NamedRef", "WorkedBranch"]
