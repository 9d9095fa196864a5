"""What an agent does on a forge through Compass. `forge.tools` and `forge.api` are the doors to it."""
