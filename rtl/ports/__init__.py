"""What joins a core to the outside: a UART and its frames, registers, and buses."""
