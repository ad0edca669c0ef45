void declare_pools(void);

/* As JSON: for each pool, the number of the first allocation that failed, or 0. */
void print_first_failures(void);
