/* A library whose destructor has a hook, for a program that holds the static library. */
#include <scopestats.h>

__attribute__((destructor)) static void last(void) { SCOPESTATS_SCOPE("library destructor"); }
