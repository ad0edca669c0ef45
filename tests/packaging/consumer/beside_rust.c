int neighbour(void);
int work(void);

int main(void) { return work() != 0 || neighbour() != 7; }
