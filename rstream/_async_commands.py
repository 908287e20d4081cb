"""Empty at run time. Its stub types the commands of `rstream.asyncio`."""
