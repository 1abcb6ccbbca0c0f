/* Has jobtrail-watermark mark and record a link that has succeeded. Nothing that happens to that program
 * reaches the caller, and the wait for it is limited. */
#pragma once

/* `arguments` are the linker's, and the first is overwritten. Closes every descriptor. */
void aftermath_run(char *linker, char **arguments);
