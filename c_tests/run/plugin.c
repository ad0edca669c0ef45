/* Built under several names, with -finstrument-functions. */
#ifndef INNER
#define INNER inner
#endif

static volatile int work;

static void INNER(void) { work++; }

void plugin_entry(void) { INNER(); }
