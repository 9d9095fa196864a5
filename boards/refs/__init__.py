"""The pull requests and issues on a board.

A stored pull request or issue is on an agent's board if the board names it. While it is open, it is also there if the
agent created it or has worked on its branch. Each case needs the agent's read grant, and a viewer is shown
only what their own grants cover too.
"""
