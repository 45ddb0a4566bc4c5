// Calls back while the C++ runtime has state in the thread. Each returns `id` if that state was kept.

#include <exception>

using Callback = void (*)(void *);

extern "C" int in_catch_block(int id, Callback callback, void *data) {
    try {
        try {
            throw id;
        } catch (int) {
            callback(data);
            if (!std::current_exception()) return -1;
            throw;
        }
    } catch (int rethrown) {
        return rethrown;
    }
}

extern "C" int while_unwinding(int id, Callback callback, void *data) {
    int count = 0;
    struct Guard {
        Callback callback;
        void *data;
        int &count;
        ~Guard() {
            callback(data);
            count = std::uncaught_exceptions();
        }
    };
    try {
        Guard guard{callback, data, count};
        throw id;
    } catch (int caught) {
        return caught * count;
    }
}

extern "C" int with_no_exception(int id, Callback callback, void *data) {
    callback(data);
    return std::current_exception() || std::uncaught_exceptions() ? -1 : id;
}
