/* covey.h turns a C or C++ function into a Covey kernel.
 *
 *     static double height;
 *
 *     static void fall(covey *t) { covey_out_float(t, "time", sqrt(2 * height / 9.81)); }
 *
 *     COVEY_MAIN(t) {
 *         covey_float(t, "height", &height, COVEY_REQUIRED, "m", "Where the fall starts");
 *         t->limits.seconds = 60;
 *         return covey_run(t, fall);
 *     }
 *
 * Built for wasm32-wasi, the program is a module for the sandbox. Built
 * natively, it is a command. Standard output carries the answers, so print to
 * standard error. Names that end in _ are private.
 */
#ifndef COVEY_H
#define COVEY_H

#include <errno.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct covey covey;

/* Stands in place of main, and gives the body a covey *t. */
#define COVEY_MAIN(t) \
    static covey covey_state_; \
    static int covey_main_(covey *); \
    COVEY_EXPORTS_ \
    int main(void) { covey_construct_(); return covey_main_(&covey_state_); } \
    static int covey_main_(covey *t)

/* Parameters. Each variable is set before each task, and text lasts until the
 * task ends. A default is written as text, such as "9.81". Unit and doc may be "". */
#define COVEY_REQUIRED NULL
static inline void covey_declare_(covey *, const char *, const char *, void *, const char *, const char *, const char *);
#define COVEY_DECLARER_(type, variable_type) \
    static inline void covey_##type(covey *t, const char *name, variable_type *variable, const char *fallback, const char *unit, const char *doc) { \
        covey_declare_(t, #type, name, variable, fallback, unit, doc); \
    }
COVEY_DECLARER_(float, double)      /* covey_float */
COVEY_DECLARER_(int, int64_t)       /* covey_int */
COVEY_DECLARER_(bool, bool)         /* covey_bool */
COVEY_DECLARER_(text, const char *) /* covey_text */

/* Calls task once for each task, and returns the exit status. */
static inline int covey_run(covey *t, void (*task)(covey *));

/* For each task, calls begin, and then step until that returns false or the task
 * fails. A module may be saved between calls, and resumed later or on another
 * device, so keep the state in statics or on the heap. */
static inline int covey_run_steps(covey *t, void (*begin)(covey *), bool (*step)(covey *));

/* Outputs. Each is copied at once. */
static inline void covey_out_float(covey *t, const char *name, double value);
static inline void covey_out_int(covey *t, const char *name, int64_t value);
static inline void covey_out_bool(covey *t, const char *name, bool value);
static inline void covey_out_text(covey *t, const char *name, const char *value);
static inline void covey_out_array(covey *t, const char *name, const double *values, size_t count);
static inline void covey_out_file(covey *t, const char *name, const char *file_name, const void *data, size_t size);

/* Makes the task's first such message, formatted as by printf, its error. Return after it. */
static inline void covey_fail(covey *t, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Random numbers, seeded from the task's parameters and from nothing else. */
static inline uint64_t covey_random(covey *t);
static inline double covey_uniform(covey *t); /* from 0 up to, but not including, 1 */

typedef struct {
    char *bytes;
    size_t size, room;
} covey_buffer_;

typedef struct {
    const char *name, *type, *fallback, *unit, *doc;
    void *variable;
    bool given;
} covey_param_;

struct covey {
    /* Each task's limits. A zero leaves Covey's default, and the project file's
     * [limits] win over both. Only a module can declare them. */
    struct {
        double seconds;
        double memory, output; /* bytes */
        double retries;        /* after a crash or a broken limit; negative for none */
        double checkpoint;     /* seconds between checkpoints; negative for none */
    } limits;

    covey_buffer_ params_, line_, answer_;
    char *at_;
    uint64_t random_[4];
    bool failed_, running_;
    void (*begin_)(covey *);
    bool (*step_)(covey *);
};

/* Writing */

static inline char *covey_reserve_(covey_buffer_ *b, size_t more) {
    if (b->room - b->size < more) {
        b->room = b->size + b->size / 2 + more;
        if (!(b->bytes = (char *)realloc(b->bytes, b->room))) {
            fputs("covey.h: out of memory\n", stderr);
            abort();
        }
    }
    return b->bytes + b->size;
}

static inline void covey_add_(covey_buffer_ *b, const void *bytes, size_t size) {
    memcpy(covey_reserve_(b, size + 1), bytes, size);
    b->size += size;
}

static inline void covey_put_(covey *t, const char *s) { covey_add_(&t->answer_, s, strlen(s)); }

static inline void covey_put_text_(covey *t, const char *s) {
    covey_put_(t, "\"");
    for (; *s; s++) {
        if (*s == '"' || *s == '\\' || (unsigned char)*s < ' ')
            t->answer_.size += (size_t)snprintf(covey_reserve_(&t->answer_, 8), 8, "\\u%04x", (unsigned char)*s);
        else
            covey_add_(&t->answer_, s, 1);
    }
    covey_put_(t, "\"");
}

/* A float has a point or an exponent, without which a number is an integer. */
static inline void covey_put_float_(covey *t, double value) {
    char s[32] = "";
    if (isfinite(value)) snprintf(s, sizeof s, "%.17g", value);
    covey_put_(t, *s ? s : isnan(value) ? "NaN" : value > 0 ? "Infinity" : "-Infinity");
    if (*s && !strpbrk(s, ".e")) covey_put_(t, ".0");
}

/* Starts a member of the object being written, unless the task has failed. */
static inline bool covey_key_(covey *t, const char *name) {
    if (t->failed_) return false;
    if (t->answer_.bytes[t->answer_.size - 1] != '{') covey_put_(t, ",");
    covey_put_text_(t, name);
    covey_put_(t, ":");
    return true;
}

static inline void covey_out_float(covey *t, const char *name, double value) {
    if (covey_key_(t, name)) covey_put_float_(t, value);
}

static inline void covey_out_int(covey *t, const char *name, int64_t value) {
    if (covey_key_(t, name)) t->answer_.size += (size_t)snprintf(covey_reserve_(&t->answer_, 24), 24, "%lld", (long long)value);
}

static inline void covey_out_bool(covey *t, const char *name, bool value) {
    if (covey_key_(t, name)) covey_put_(t, value ? "true" : "false");
}

static inline void covey_out_text(covey *t, const char *name, const char *value) {
    if (value && covey_key_(t, name)) covey_put_text_(t, value);
}

static inline void covey_out_array(covey *t, const char *name, const double *values, size_t count) {
    if (!covey_key_(t, name)) return;
    covey_put_(t, "[");
    for (size_t i = 0; i < count; i++) {
        if (i > 0) covey_put_(t, ",");
        covey_put_float_(t, values[i]);
    }
    covey_put_(t, "]");
}

static inline void covey_out_file(covey *t, const char *name, const char *file_name, const void *data, size_t size) {
    const char *digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    const unsigned char *in = (const unsigned char *)data;
    if (!covey_key_(t, name)) return;
    covey_put_(t, "{");
    covey_out_text(t, "name", file_name);
    covey_put_(t, ",\"base64\":\"");
    for (size_t i = 0; i < size; i += 3) {
        size_t left = size - i;
        uint32_t bits = (uint32_t)(in[i] << 16 | (left > 1 ? in[i + 1] << 8 : 0) | (left > 2 ? in[i + 2] : 0));
        char four[4];
        for (size_t j = 0; j < 4; j++) four[j] = j <= left ? digits[bits >> (18 - 6 * j) & 63] : '=';
        covey_add_(&t->answer_, four, 4);
    }
    covey_put_(t, "\"}");
}

static inline void covey_fail(covey *t, const char *format, ...) {
    char message[1024];
    va_list args;
    if (t->failed_) return;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    t->answer_.size = 1;
    covey_out_text(t, "error", *message ? message : "failed");
    t->failed_ = true;
}

/* Each answer goes out at once, so that none is lost if a later task crashes. */
static inline void covey_send_(covey *t) {
    covey_put_(t, "}\n");
    if (fwrite(t->answer_.bytes, t->answer_.size, 1, stdout) != 1 || fflush(stdout) != 0) exit(1);
}

/* Randomness: xoshiro256++, with the seeds and the numbers of the Go SDK. */

static inline uint64_t covey_random(covey *t) {
    uint64_t *s = t->random_, a = s[0], b = s[1], c = s[2] ^ a, d = s[3] ^ b, sum = a + s[3];
    s[0] = a ^ d;
    s[1] = b ^ c;
    s[2] = c ^ b << 17;
    s[3] = d << 45 | d >> 19;
    return (sum << 23 | sum >> 41) + a;
}

static inline double covey_uniform(covey *t) { return (double)(int64_t)(covey_random(t) << 11 >> 11) / 9007199254740992.0; }

static inline uint64_t covey_mix_(uint64_t hash, uint64_t n) {
    uint64_t z = hash + (n + 1) * 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

static inline uint64_t covey_hash_text_(const char *s) {
    uint64_t hash = '"';
    for (; *s; s++) hash = covey_mix_(hash, (unsigned char)*s);
    return hash;
}

/* Reading */

typedef struct {
    /* 'f' float, 'i' integer, 'b' bool, 'n' null, '"' text, '[' list or object, or 0 if malformed. */
    char kind;
    double real;
    int64_t whole;
    const char *text;
    /* Depends on what the value means, and not on how it is written. */
    uint64_t hash;
} covey_value_;

static inline covey_value_ covey_word_(const char *s, size_t size) {
    covey_value_ v = {0, 0, 0, NULL, covey_mix_('w', (unsigned char)*s)};
    char *end;
    uint64_t bits;
    if (size == 0) return v;
    errno = 0;
    v.whole = strtoll(s, &end, 10);
    if (end == s + size && errno == 0) {
        v.kind = 'i';
        v.real = v.whole == 0 && *s == '-' ? -0.0 : (double)v.whole;
        v.hash = covey_mix_('i', (uint64_t)v.whole);
    } else if ((size == 4 && !memcmp(s, "true", 4)) || (size == 5 && !memcmp(s, "false", 5))) {
        v.kind = 'b';
        v.whole = *s == 't';
    } else if (size == 4 && !memcmp(s, "null", 4)) {
        v.kind = 'n';
    } else if (v.real = strtod(s, &end), end == s + size) {
        bool whole = fabs(v.real) < 9223372036854775808.0 && v.real == (double)(int64_t)v.real;
        memcpy(&bits, &v.real, 8);
        v.kind = whole && fabs(v.real) < 9007199254740992.0 ? 'i' : 'f';
        v.whole = whole ? (int64_t)v.real : 0;
        v.hash = whole ? covey_mix_('i', (uint64_t)v.whole) : isnan(v.real) ? covey_mix_('w', 'N') : covey_mix_('f', bits);
    }
    return v;
}

static inline bool covey_take_(covey *t, char c) {
    while (*t->at_ && (unsigned char)*t->at_ <= ' ') t->at_++;
    if (*t->at_ != c) return false;
    t->at_++;
    return true;
}

/* Reads an escape such as \u00e9, or returns 0. */
static inline uint32_t covey_code_unit_(const char *s) {
    char hex[5] = "";
    if (s[0] != '\\' || s[1] != 'u') return 0;
    for (int i = 0; i < 4 && s[i + 2]; i++) hex[i] = s[i + 2];
    return strspn(hex, "0123456789abcdefABCDEF") == 4 ? (uint32_t)strtoul(hex, NULL, 16) : 0;
}

/* Unescapes a string in place, after its opening quote. Returns NULL if it is malformed or holds a NUL. */
static inline const char *covey_string_(covey *t) {
    const char *letters = "\"\\/bfnrt", *meanings = "\"\\/\b\f\n\r\t", *letter;
    char *start = t->at_, *from = start, *to = start;
    while (*from != '"') {
        uint32_t code = covey_code_unit_(from), low = code ? covey_code_unit_(from + 6) : 0;
        if (*from && *from != '\\') {
            *to++ = *from++;
        } else if (code) {
            bool pair = code >> 10 == 0x36 && low >> 10 == 0x37;
            code = pair ? 0x10000 + ((code & 1023) << 10) + (low & 1023) : code >> 11 == 0x1b ? 0xfffd : code;
            from += pair ? 12 : 6;
            int more = (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
            *to++ = (char)(more ? 0xff80u >> more | code >> 6 * more : code);
            while (more--) *to++ = (char)(0x80 | (code >> 6 * more & 63));
        } else if (*from && from[1] && (letter = strchr(letters, from[1]))) {
            *to++ = meanings[letter - letters];
            from += 2;
        } else {
            return NULL;
        }
    }
    *to = 0;
    t->at_ = from + 1;
    return start;
}

static inline covey_param_ *covey_param_at_(covey *t, size_t i) {
    return i < t->params_.size / sizeof(covey_param_) ? (covey_param_ *)(void *)t->params_.bytes + i : NULL;
}

static inline covey_value_ covey_text_value_(const char *text) {
    covey_value_ v = {(char)(text ? '"' : 0), 0, 0, text, text ? covey_hash_text_(text) : 0};
    return v;
}

/* Sets a parameter, and returns the hash of its value. */
static inline uint64_t covey_set_(covey *t, covey_param_ *p, covey_value_ v) {
    char type = p->type[0];
    if (v.kind == '"' && type != 't') v = covey_word_(v.text, strlen(v.text));
    p->given = true;
    if (type == 'f' && (v.kind == 'f' || v.kind == 'i')) *(double *)p->variable = v.real;
    else if (type == 'i' && v.kind == 'i') *(int64_t *)p->variable = v.whole;
    else if (type == 'b' && v.kind == 'b') *(bool *)p->variable = v.whole != 0;
    else if (type == 't' && v.kind == '"') *(const char **)p->variable = v.text;
    else covey_fail(t, "%s must be %s", p->name, type == 'f' ? "a number" : type == 'i' ? "a whole number" : type == 'b' ? "true or false" : "text");
    return v.hash;
}

/* Reads a value. The members of the outermost object set the parameters. */
static inline covey_value_ covey_parse_(covey *t, int depth) {
    covey_value_ all = covey_text_value_(NULL);
    covey_param_ *p;
    bool object = covey_take_(t, '{');
    if (!object && depth == 0) return all;
    if (!object && !covey_take_(t, '[')) {
        if (covey_take_(t, '"')) return covey_text_value_(covey_string_(t));
        size_t size = strcspn(t->at_, ",}] \t\r\n");
        t->at_ += size;
        return covey_word_(t->at_ - size, size);
    }
    all.hash = object ? '{' : '[';
    for (bool first = true; !covey_take_(t, object ? '}' : ']'); first = false) {
        const char *key = NULL;
        if (depth >= 64 || (!first && !covey_take_(t, ','))) return all;
        if (object && !(covey_take_(t, '"') && (key = covey_string_(t)) && covey_take_(t, ':'))) return all;
        covey_value_ v = covey_parse_(t, depth + 1);
        if (!v.kind) return all;
        if (!object) {
            all.hash = covey_mix_(all.hash, v.hash);
        } else if (v.kind != 'n') {
            for (size_t i = 0; depth == 0 && (p = covey_param_at_(t, i)); i++)
                if (!strcmp(p->name, key)) v.hash = covey_set_(t, p, v);
            all.hash += covey_mix_(covey_hash_text_(key), v.hash);
        }
    }
    all.kind = '[';
    return all;
}

/* Starts the next task, which may fail at once. Returns false if there is none. */
static inline bool covey_next_(covey *t) {
    covey_buffer_ *line = &t->line_;
    covey_param_ *p;
    line->size = t->answer_.size = 0;
    while (fgets(covey_reserve_(line, 4096), 4096, stdin)) {
        line->size += strlen(line->bytes + line->size);
        if (line->size > 0 && line->bytes[line->size - 1] == '\n') break;
    }
    if (line->size == 0) return false;
    t->at_ = line->bytes;
    t->failed_ = false;
    covey_put_(t, "{");
    for (size_t i = 0; (p = covey_param_at_(t, i)); i++) p->given = false;
    covey_value_ all = covey_parse_(t, 0);
    if (!all.kind || !covey_take_(t, 0)) covey_fail(t, "the input is not a JSON object");
    for (size_t i = 0; (p = covey_param_at_(t, i)); i++) {
        if (!p->given && !p->fallback) covey_fail(t, "%s is missing", p->name);
        else if (!p->given) all.hash += covey_mix_(covey_hash_text_(p->name), covey_set_(t, p, covey_text_value_(p->fallback)));
    }
    for (uint64_t i = 0; i < 4; i++) t->random_[i] = covey_mix_(all.hash, i);
    return true;
}

/* Declaring */

static inline void covey_declare_(covey *t, const char *type, const char *name, void *variable, const char *fallback, const char *unit, const char *doc) {
    covey_param_ p = {name, type, fallback, unit, doc, variable, false};
    t->answer_.size = 0;
    covey_put_(t, "{");
    if (fallback) covey_set_(t, &p, covey_text_value_(fallback));
    if (t->failed_) {
        fprintf(stderr, "covey.h: the default of %s is no %s\n", name, type);
        exit(1);
    }
    covey_add_(&t->params_, &p, sizeof p);
}

static inline void covey_limit_(covey *t, const char *name, double value, bool whole) {
    if (value < 0) covey_out_int(t, name, 0);
    else if (value > 0 && whole) covey_out_int(t, name, (int64_t)value);
    else if (value > 0) covey_out_float(t, name, value);
}

/* Writes the declaration, if that is what Covey started the program for. */
static inline bool covey_described_(covey *t) {
    covey_param_ *p;
    if (!getenv("COVEY_DESCRIBE")) return false;
    t->answer_.size = 0;
    covey_put_(t, "{\"covey\":{\"params\":[");
    for (size_t i = 0; (p = covey_param_at_(t, i)); i++) {
        covey_put_(t, i > 0 ? ",{" : "{");
        covey_out_text(t, "name", p->name);
        covey_out_text(t, "type", p->type);
        covey_out_bool(t, "required", !p->fallback);
        if (p->fallback) {
            covey_value_ v = covey_word_(p->fallback, strlen(p->fallback));
            if (p->type[0] == 't') covey_out_text(t, "default", p->fallback);
            else if (p->type[0] == 'b') covey_out_bool(t, "default", v.whole != 0);
            else if (p->type[0] == 'i') covey_out_int(t, "default", v.whole);
            else if (isfinite(v.real)) covey_out_float(t, "default", v.real);
        }
        covey_out_text(t, "unit", p->unit);
        covey_out_text(t, "doc", p->doc);
        covey_put_(t, "}");
    }
    covey_put_(t, "]");
    covey_limit_(t, "time", t->limits.seconds, false);
    covey_limit_(t, "memory", t->limits.memory, true);
    covey_limit_(t, "output", t->limits.output, true);
    covey_limit_(t, "retries", t->limits.retries, true);
    covey_limit_(t, "checkpoint", t->limits.checkpoint, false);
    covey_put_(t, "}");
    covey_send_(t);
    return true;
}

/* Running */

/* Begins a task or takes one step of it. Returns false once all are answered. */
static inline bool covey_advance_(covey *t) {
    if (t->running_) {
        t->running_ = t->step_(t) && !t->failed_;
    } else {
        if (!covey_next_(t)) return false;
        if (!t->failed_) t->begin_(t);
        t->running_ = t->step_ && !t->failed_;
    }
    if (!t->running_) covey_send_(t);
    return true;
}

#ifdef __wasm__
/* Calls the export covey_step until that returns 0, and never returns itself. */
__attribute__((import_module("covey"), import_name("steps"))) void covey_host_steps_(void);
#define COVEY_EXPORTS_ \
    __attribute__((export_name("covey_step"))) int covey_step_(void) { return covey_advance_(&covey_state_); }

/* With an older wasi-libc, the linker runs the constructors and destructors
 * around every call of an export, unless the program calls the former itself. */
void covey_call_constructors_(void) __asm__("__wasm_call_ctors");
static volatile bool covey_constructed_;
__attribute__((constructor)) static void covey_constructor_(void) { covey_constructed_ = true; }
#define covey_construct_() if (!covey_constructed_) covey_call_constructors_()
#else
#define COVEY_EXPORTS_
#define covey_construct_()
#endif

static inline int covey_run(covey *t, void (*task)(covey *)) {
    t->begin_ = task;
    if (!covey_described_(t))
        while (covey_advance_(t)) {}
    return 0;
}

static inline int covey_run_steps(covey *t, void (*begin)(covey *), bool (*step)(covey *)) {
    t->begin_ = begin;
    t->step_ = step;
#ifdef __wasm__
    if (!getenv("COVEY_DESCRIBE")) covey_host_steps_();
#endif
    return covey_run(t, begin);
}

#endif
