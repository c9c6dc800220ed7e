"""What every layer uses: arrays, argument checks, threads and memory, progress, atomic files."""
