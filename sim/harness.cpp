// Drives any Verilated design at full speed. `harness.py` is its only caller.
// "ports.h" defines PORTS as PORT(name) for each port of the design.

#include <cstdint>
#include <cstring>

#include "Vtop.h"
#include "ports.h"
#if VM_TRACE
#include "verilated_fst_c.h"
#endif

struct Field {
    uint8_t *port;
    uint8_t *words;
    uint64_t size;
};

struct Stream {
    uint8_t *valid;
    uint8_t *ready;  // Null if the stream cannot stall.
    Field *fields;
    uint64_t field_count;
    uint64_t is_input;
    uint64_t length;
    uint64_t moved;
    uint64_t *cycles;  // When each word moved; null if nobody asks.
};

struct Simulation {
    VerilatedContext context;
    Vtop top{&context};
    uint64_t cycle = 0;
#if VM_TRACE
    VerilatedFstC waves;
#endif
    // The host's UART receiver.
    bool receiving = false;
    double next_sample = 0;
    unsigned bits = 0, bit_count = 0;

    void set_clock(bool high) {
        top.clk = high;
        top.eval();
#if VM_TRACE
        waves.dump(10 * cycle + 5 * high);
#endif
        cycle += high;
    }
};

#pragma GCC visibility push(default)
extern "C" {

Simulation *create(const char *waves) {
    auto *sim = new Simulation;
#if VM_TRACE
    sim->context.traceEverOn(true);
    sim->top.trace(&sim->waves, 99);
    sim->waves.open(waves);
#endif
    return sim;
}

void destroy(Simulation *sim) { delete sim; }

void *find_port(Simulation *sim, const char *name, uint64_t *size) {
#define PORT(port) \
    if (!strcmp(name, #port)) return *size = sizeof(sim->top.port), &sim->top.port;
    PORTS
    return nullptr;
}

void idle(Simulation *sim, uint64_t cycles) {
    while (cycles--) {
        sim->set_clock(false);
        sim->set_clock(true);
    }
}

// Offers every input and takes every output, until the first `awaited` streams have all moved, or no
// word has for `patience` cycles.
void run_streams(Simulation *sim, Stream *streams, uint64_t count, uint64_t awaited,
                 uint64_t patience) {
    for (uint64_t quiet = 0; quiet++ < patience;) {
        bool busy = false;
        for (Stream *s = streams; s < streams + count; s++) {
            bool wanted = s->moved < s->length;
            busy |= wanted && s < streams + awaited;
            if (uint8_t *handshake = s->is_input ? s->valid : s->ready) *handshake = wanted;
            if (wanted && s->is_input)
                for (Field *f = s->fields; f < s->fields + s->field_count; f++)
                    memcpy(f->port, f->words + s->moved * f->size, f->size);
        }
        if (!busy) return;
        sim->set_clock(false);
        for (Stream *s = streams; s < streams + count; s++) {
            if (s->moved == s->length || !*s->valid || (s->ready && !*s->ready)) continue;
            if (!s->is_input)
                for (Field *f = s->fields; f < s->fields + s->field_count; f++)
                    memcpy(f->words + s->moved * f->size, f->port, f->size);
            if (s->cycles) s->cycles[s->moved] = sim->cycle;
            s->moved++;
            quiet = 0;
        }
        sim->set_clock(true);
    }
}

// Sends `length` bytes to the `rx` pin, then waits up to `patience` cycles for one from `tx`.
// Returns how many arrived; `received` has room for twice `length`, and one more.
uint64_t run_serial(Simulation *sim, uint8_t *rx, const uint8_t *tx, double cycles_per_bit,
                    const uint8_t *sent, uint64_t length, uint64_t patience, uint8_t *received) {
    uint64_t arrived = 0;
    for (uint64_t elapsed = 0;; elapsed++) {
        uint64_t bit = elapsed / cycles_per_bit;
        if (bit < 10 * length)
            *rx = (1 << 9 | sent[bit / 10] << 1) >> bit % 10 & 1;
        else if (arrived || !patience--)
            return arrived;
        idle(sim, 1);

        if (!sim->receiving && !*tx) {
            sim->receiving = true;
            sim->next_sample = sim->cycle + 1.5 * cycles_per_bit - 0.5;
            sim->bits = sim->bit_count = 0;
        } else if (sim->receiving && sim->cycle >= sim->next_sample) {
            sim->next_sample += cycles_per_bit;
            sim->bits |= *tx << sim->bit_count;
            if (++sim->bit_count == 9) {
                sim->receiving = false;
                if (*tx) received[arrived++] = sim->bits;
            }
        }
    }
}
}
