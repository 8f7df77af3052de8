// Each script is also C++. Compile with -DPROGRAM='"file.fvm"' and run with N, to print the
// checksum and the best time of a few runs.
#include <chrono>
#include <math.h>
#include <stdio.h>
#include <string>

namespace script {
using std::string;
using std::to_string;
#include PROGRAM
}

int main(int, char **arguments) {
    using Clock = std::chrono::steady_clock;
    double (*volatile run)(int) = script::run;
    double checksum = 0, best = INFINITY;
    for (double total = 0; total < 0.5;) {
        auto start = Clock::now();
        checksum = run(std::stoi(arguments[1]));
        double seconds = std::chrono::duration<double>(Clock::now() - start).count();
        best = fmin(best, seconds);
        total += seconds;
    }
    printf("%.17g %.9f\n", checksum, best);
}
