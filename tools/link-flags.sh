#!/bin/sh
# Prints the flags that keep Rust's symbols out of the shared library, and drop its unused code.
# Loading would otherwise look up thousands of them, and calls among them would be indirect.
if [ "$(uname -s)" = Linux ]; then
  echo -Wl,--exclude-libs,librbc.a -Wl,--gc-sections
fi
