"""Boards, clocks, synthesis, and place and route."""
