#include "bench/report.h"

#include <stdio.h>

#define NAME_COLUMN "%-26s"

void report_heading(bool json) {
    if (json) return;
    if (settings.quick) puts("A quick run: the sizes are tiny, so the figures mean nothing.");
    printf(NAME_COLUMN "%11s %11s %-5s %7s %7s %-6s  %s\n", "workload", "tarn", "baseline", "unit", "ratio",
           "target", "", "against");
}

static void begin_object(const workload *row) {
    printf("{\"workload\":\"%s\",\"baseline_name\":\"%s\",\"unit\":\"%s\",\"target\":%g,\"quick\":%s,",
           row->name, row->baseline, row->unit, row->target, settings.quick ? "true" : "false");
}

static int decimals(double value) {
    if (value < 10) return 3;
    return value < 1000 ? 1 : 0;
}

void report_figures(bool json, const workload *row, figures result) {
    double ratio = result.tarn / result.baseline;
    if (json) {
        begin_object(row);
        printf("\"rounds\":%u,\"tarn\":%.9g,\"baseline\":%.9g,\"ratio\":%.6g}\n", result.rounds, result.tarn,
               result.baseline, ratio);
        return;
    }
    const char *verdict = row->target == 0 ? "" : ratio <= row->target ? "met" : "missed";
    char target[16] = "none";
    if (row->target > 0) snprintf(target, sizeof target, "%g", row->target);
    printf(NAME_COLUMN "%11.*f %11.*f %-5s %7.3f %7s %-6s  %s\n", row->name, decimals(result.tarn),
           result.tarn, decimals(result.baseline), result.baseline, row->unit, ratio, target,
           settings.quick ? "" : verdict, row->baseline);
}

void report_skipped(bool json, const workload *row, const char *reason) {
    if (json) {
        begin_object(row);
        printf("\"tarn\":null,\"baseline\":null,\"ratio\":null,\"skipped\":\"%s\"}\n", reason);
    } else {
        printf(NAME_COLUMN "skipped: %s\n", row->name, reason);
    }
}

static void growth_as_json(const growth sizes[GROWTH_SIZES]) {
    for (int which = 0; which < COSTS; which++)
        for (const growth *size = sizes; size < sizes + GROWTH_SIZES; size++)
            printf("{\"cost\":\"%s\",\"entities\":%zu,\"unit\":\"%s\",\"tarn\":%.9g}\n",
                   cost_labels[which].name, size->entities, cost_labels[which].unit, size->costs[which]);
}

static void growth_as_table(const growth sizes[GROWTH_SIZES]) {
    printf(NAME_COLUMN, "entities");
    for (const growth *size = sizes; size < sizes + GROWTH_SIZES; size++) printf("%11zu ", size->entities);
    for (int which = 0; which < COSTS; which++) {
        printf("\n" NAME_COLUMN, cost_labels[which].name);
        for (const growth *size = sizes; size < sizes + GROWTH_SIZES; size++)
            printf("%11.*f ", decimals(size->costs[which]), size->costs[which]);
        fputs(cost_labels[which].unit, stdout);
    }
    putchar('\n');
}

void report_growth(bool json, const growth sizes[GROWTH_SIZES]) {
    json ? growth_as_json(sizes) : growth_as_table(sizes);
}
