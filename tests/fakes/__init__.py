"""Stand-ins for GitHub, Linear and Trunk that speak real HTTP on loopback."""
