// Preloaded into the command, so that it takes its pipes for a terminal.
for (const stream of [process.stdin, process.stdout, process.stderr]) stream.isTTY = true;
