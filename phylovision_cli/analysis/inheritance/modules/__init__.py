"""Groups heritable genes into modules, and tests which modules are programs whose genes act together."""
