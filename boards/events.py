from boards.schemas import WrittenBoard
from compass.accounts.models import Account
from compass.accounts.selectors import viewers_of_agent
from compass.core import events


def publish_board_changed(agent: Account, board: WrittenBoard) -> None:
    events.publish(
        "board_changed", to=viewers_of_agent, subject=agent.pk, agent=agent.handle, version=board.version, board=board
    )
