/* The firmware of litex_soc.py, which reads the words that it says. */
#include "core.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CYCLES REGISTER(PROBE_CSR)
#define SAY(word) (REGISTER(PROBE_CSR + 4) = (word))
#define CORE_EVENTS_ENABLED REGISTER(CORE_CSR + 8)
#define CHECK(call) (errors += (call) != CORE_OK)
#define WINDOWS (sizeof readings / sizeof readings[0] / CORE_FEATURES)

static const int16_t readings[] = {
#include "windows.h"
};
static core_bus bus;
static core_signal signal;
static core_result result;
static volatile uint32_t answered, is_signal, errors;

#define TEXT(x) #x
#define EXPANDED(x) TEXT(x)
__asm__(".section .start, \"ax\"\n li sp, " EXPANDED(STACK) "\n j main\n .text");

static void __attribute__((interrupt, aligned(4))) on_interrupt(void)
{
    answered += (is_signal ? core_pull(&bus, &signal, &result) : core_collect(&bus, &result)) == CORE_OK;
}

static void await_answer(void)
{
    while (!answered) {}
    answered = 0;
    __asm__ volatile("" ::: "memory");
    SAY(result.distance);
}

static const uint8_t *packed(size_t window)
{
    static uint16_t inputs[CORE_INPUTS];
    static uint8_t sample[CORE_SAMPLE_BYTES];
    core_quantise_readings(&readings[window * CORE_FEATURES], inputs);
    core_pack(inputs, sample);
    return sample;
}

static void classify_all(void)
{
    for (size_t window = 0; window < WINDOWS; window++) {
        CHECK(core_classify(&bus, packed(window), 0, &result));
        SAY(result.distance);
    }
}

int main(void)
{
    static core_learner learner;
    static uint8_t state[CORE_STATE_BYTES];
    bus = core_mapped(CORE_BASE);
    CHECK(core_init(&bus));
    CORE_EVENTS_ENABLED = 1;
    __asm__ volatile("csrw mtvec, %0\n csrw 0xbc0, %1\n csrs mie, %2\n csrsi mstatus, 8"
                     :: "r"(on_interrupt), "r"(1 << CORE_INTERRUPT), "r"(1 << 11));

    is_signal = 1;
    CHECK(core_listen(&bus, &signal, 0, 1));
    for (size_t window = 0; window < WINDOWS; window++) {
        uint32_t start = CYCLES;
        for (size_t row = 0; row < CORE_STEPS; row++)
            CHECK(core_push(&bus, &signal, &readings[(window * CORE_STEPS + row) * CORE_CHANNELS]));
        SAY(CYCLES - start);
        await_answer();
    }
    is_signal = 0;

    core_learner_init(&learner);
    CHECK(core_begin(&bus, &learner, 0, 3));
    for (size_t n = 0; n < 3 * WINDOWS; n++)
        CHECK(core_learn(&bus, &learner, packed(n % WINDOWS), n % 3));
    CHECK(core_finish(&bus, &learner));
    classify_all();
    CHECK(core_save(&bus, &learner, state));
    CHECK(core_init(&bus));
    classify_all();
    CHECK(core_restore(&bus, &learner, state));
    classify_all();

    for (size_t window = 0; window < WINDOWS; window++) {
        CHECK(core_submit(&bus, packed(window), 0, 1));
        await_answer();
    }
    SAY(errors);
    for (;;) {}
}
