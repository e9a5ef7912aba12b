// A schema that uses every spelling of <tarn/declare.h>, shared by C and C++ source files.
#ifndef TARN_ECS_TESTS_DECLARE_FLEET_H
#define TARN_ECS_TESTS_DECLARE_FLEET_H

#include <stdalign.h>
#include <tarn/declare.h>

TARN_BEGIN_DECLS

typedef struct {
    float x, y, z;
} Position;
TARN_COMPONENT(Position, TARN_SINGLE_VERSION, x, y, z);
TARN_STRUCT(Position, x, y, z);

typedef struct {
    bool flag;
    char letter;
    signed char i8;
    unsigned char u8;
    short i16;
    unsigned short u16;
    int i32;
    unsigned u32;
    long i64;
    unsigned long u64;
    long long ll;
    unsigned long long ull;
    float f32;
    double f64;
} Scalars;
TARN_COMPONENT(Scalars, TARN_TRANSIENT, flag, letter, i8, u8, i16, u16, i32, u32, i64, u64, ll, ull, f32,
               f64);

typedef enum { CALM, STORM } Weather;
typedef enum { ASTERN = -1, AHEAD = 1 } Heading;

typedef struct {
    char name[5];
    tarn_id home;
    uint16_t age;
} Sailor;
TARN_STRUCT(Sailor, age, TARN_LINK(home, Game.Port), name);

typedef struct {
    int32_t hp;
    float speed;
    char name[12];
    uint8_t levels[3];
    double one[1];
    char flags[2][6];
    float turn[2][3];
    Weather weather;
    Heading headings[2];
    union {
        uint32_t word;
        char text[8];
    } blob;
    tarn_id owner, escorts[3], seen, rivals[2];
    Position at;
    Sailor crew[2];
} Hull;
TARN_COMPONENT(Hull, TARN_VERSIONED, TARN_REVISION(7), TARN_RENAMED(hp, health), speed, name, levels, one,
               TARN_STRINGS(flags), TARN_MATRIX(turn), TARN_ENUM(weather), TARN_ENUM(headings),
               TARN_BYTES(blob), TARN_NAMED("Game.Hull"), TARN_RENAMED(TARN_LINK(owner, Game.Port), base),
               TARN_LINK(escorts, Ship), TARN_ANY_LINK(seen), TARN_ANY_LINK(rivals),
               TARN_NESTED(at, Position), TARN_NESTED(crew, Sailor), TARN_WAS("Body"),
               TARN_DEFAULTS(.hp = 100, .speed = 1.5f, .name = "dinghy", .at = {4, 5, 6}));

typedef struct __attribute__((aligned(16))) {
    float x, y, z;
} Lane;
TARN_STRUCT(Lane, x, y, z);

typedef struct {
    char first;
    alignas(32) float values[3];
    Lane lanes[2];
    alignas(64) Position at;
} Aligned;
TARN_COMPONENT(Aligned, TARN_VERSIONED, first, values, TARN_NESTED(lanes, Lane), TARN_NESTED(at, Position));

typedef struct __attribute__((packed)) {
    char first;
    double second;
    Sailor sailor;
    int16_t last[2];
} Packed;
TARN_COMPONENT(Packed, TARN_VERSIONED, first, second, TARN_NESTED(sailor, Sailor), last);

#define EIGHT(p) p##0, p##1, p##2, p##3, p##4, p##5, p##6, p##7
#define SIXTY_FOUR(p) \
    EIGHT(p##0), EIGHT(p##1), EIGHT(p##2), EIGHT(p##3), EIGHT(p##4), EIGHT(p##5), EIGHT(p##6), EIGHT(p##7)

typedef struct {
    int16_t SIXTY_FOUR(f);
} Wide;
TARN_COMPONENT(Wide, TARN_VERSIONED, SIXTY_FOUR(f), TARN_REVISION(64));

TARN_TAG(Cursed);
TARN_TAG(Ship, TARN_NAMED("Game.IsShip"), TARN_WAS("Boat"), TARN_REVISION(2));

TARN_ARCHETYPE(Ship, Position, Hull, Ship);
TARN_ARCHETYPE(Tanker, TARN_PARENT(Ship));
TARN_ARCHETYPE(Port, TARN_CLOSED, Aligned, TARN_NAMED("Game.Port"), Packed, TARN_WAS("Dock"));
TARN_ARCHETYPE(Spark, Scalars, Wide, TARN_NOT_STORED);
TARN_ARCHETYPE(Ghost, TARN_NOT_STORED, TARN_PARENT(Tanker), TARN_CLOSED);
TARN_ARCHETYPE(Nothing);

#define FLEET TARN_SCHEMA(Ship, Tanker, TARN_EXTRA(Cursed), Port, Spark, Ghost, Nothing)

// Each hands `visit` the FLEET of its own source file.
void visit_fleet_from_c(void (*visit)(tarn_schema));
void visit_fleet_from_cxx(void (*visit)(tarn_schema));

TARN_END_DECLS

#endif
