// Threads that throw and park, for AddressSanitizer to look at.
extern "C" int juggle();

int main() { return juggle(); }
