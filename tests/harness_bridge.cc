// The main() of every test program: makes each C test a case of Catch2, version 2 or 3.
#include "tests/harness_bridge.h"

#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>
#define CATCH2_VERSION_3
#else
#define CATCH_CONFIG_RUNNER
// Catch2's handlers would displace the sanitizers', which print a stack trace.
#define CATCH_CONFIG_NO_POSIX_SIGNALS
#include <catch2/catch.hpp>
#endif

#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

Catch::SourceLineInfo place(const char *file, int line) {
    return {file, static_cast<size_t>(line)};
}

void report(const Catch::SourceLineInfo &where, Catch::ResultWas::OfType result, const char *message) {
    Catch::AssertionHandler handler("CHECK", where, Catch::StringRef(),
                                    Catch::ResultDisposition::ContinueOnFailure);
    handler.handleMessage(result, message);
    handler.complete();
}

class Invoker : public Catch::ITestInvoker {
public:
    explicit Invoker(const test_case *test) : test_(test) {}

    void invoke() const override {
        const test_failure *failures = nullptr;
        size_t count = test_run(test_, &failures);
        for (size_t i = 0; i < count; i++)
            report(place(failures[i].file, failures[i].line), Catch::ResultWas::ExplicitFailure,
                   failures[i].message);
        // The JUnit reporter leaves out a case that has no assertion.
        if (count == 0) report(place(test_->file, test_->line), Catch::ResultWas::Ok, "");
    }

private:
    const test_case *test_;
};

// The registration takes ownership.
auto new_invoker(const test_case *test) {
#ifdef CATCH2_VERSION_3
    return Catch::Detail::make_unique<Invoker>(test);
#else
    return new Invoker(test);
#endif
}

void add_case(const test_case *test) {
    Catch::AutoReg registration(new_invoker(test), place(test->file, test->line), Catch::StringRef(),
                                Catch::NameAndTags(test->name));
}

} // namespace

int main(int argc, char **argv) {
    if (!test_first_case()) {
        std::fputs("test harness: this program has no TEST\n", stderr);
        return 1;
    }
    for (const test_case *test = test_first_case(); test; test = test->next) add_case(test);

    // Bazel passes its --test_filter, and the place for the report, in the environment.
    std::vector<const char *> args(argv, argv + argc);
    if (const char *filter = std::getenv("TESTBRIDGE_TEST_ONLY")) {
        args.push_back(filter);
#ifdef CATCH2_VERSION_3
        args.push_back("--allow-running-no-tests");
#endif
    }
    if (const char *xml = std::getenv("XML_OUTPUT_FILE"))
        args.insert(args.end(), {"--reporter", "junit", "--out", xml});
    return Catch::Session().run(static_cast<int>(args.size()), args.data()) == 0 ? 0 : 1;
}
