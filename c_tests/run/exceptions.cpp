// Built with -finstrument-functions. It throws, and holds a block from each form of new.
namespace shapes {
struct alignas(256) Tile {
    char pixels[512];
};

void *volatile kept;

template <class T> __attribute__((noinline)) T checked(T value) {
    if (value > 0)
        throw 1;
    return value;
}

__attribute__((noinline)) int area(int side) { return checked(side); }
__attribute__((noinline)) double area(double side) { return side; }

void leak() {
    kept = new char[1000];
    kept = new Tile;
    kept = new long;
    delete static_cast<long *>(kept);
}
} // namespace shapes

int main() { // NOLINT(bugprone-exception-escape)
    for (int side = 1; side <= 5000; side++) {
        try {
            shapes::area(side);
        } catch (int) {
            shapes::area(1.0);
        }
    }
    shapes::leak();
}
