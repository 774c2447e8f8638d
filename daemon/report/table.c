/* Tables and paragraphs that fit a terminal, whatever the names in them. */
#include "daemon/report/table.h"

#include <limits.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <wchar.h>

#include "daemon/base/text.h"
#include "daemon/model/short_name.h"

#define GAP "  "
#define CUT "..."
#define ENDLESS ((size_t)INT_MAX)

enum {
    CUT_WIDTH_LEAST = 8,
    TERMINAL_WIDTH_LEAST = 20,
    TERMINAL_WIDTH_UNKNOWN = 100,
    PADDED_WIDTH_MAX = 80, /* in a pipe, so that one long name does not push every row apart */
};

static size_t width_of(FILE *out)
{
    struct winsize size;

    if (ioctl(fileno(out), TIOCGWINSZ, &size) < 0)
        return ENDLESS;
    return size.ws_col ? MAX(size.ws_col, TERMINAL_WIDTH_LEAST) : TERMINAL_WIDTH_UNKNOWN;
}

/* The bytes of the text that fit in so many columns, and the columns that those take. */
static size_t fitting(const char *text, size_t columns, size_t *used)
{
    const char *at = text;

    for (*used = 0; *at;) {
        wchar_t character;
        size_t length = mbrtowc(&character, at, MB_LEN_MAX, &(mbstate_t){0});
        int width = length <= MB_LEN_MAX ? wcwidth(character) : 1;
        size_t more = width < 0 ? 2 : (size_t)width;
        if (*used + more > columns)
            break;
        *used += more;
        at += length <= MB_LEN_MAX ? length : 1;
    }
    return (size_t)(at - text);
}

/* Names are UTF-8 whatever the user's locale is, so this thread measures them in one that is. */
static locale_t enter_utf8(void)
{
    return uselocale(newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL));
}

static void leave_utf8(locale_t before)
{
    locale_t own = uselocale(before);
    if (own != before)
        freelocale(own);
}

__attribute__((format(printf, 1, 0))) static char *printable_new(const char *format,
                                                                 va_list arguments)
{
    char *text;
    if (vasprintf(&text, format, arguments) < 0)
        return memory_copy("", 0);
    char *printable = text_printable_new(text);
    free(text);
    return printable;
}

struct table table_begin(const char *title, const char *alignments, const char *headings)
{
    struct table table = {.title = title, .alignments = alignments};

    for (size_t i = 0; alignments[i]; i++) {
        size_t length = strcspn(headings, "|");
        vec_push(&table.cells, memory_copy(headings, length));
        headings += length + (headings[length] != 0);
    }
    return table;
}

void table_cell(struct table *table, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vec_push(&table->cells, printable_new(format, arguments));
    va_end(arguments);
}

struct units_text table_amount_text(const struct metric_unit *unit, double amount)
{
    return amount != 0 ? unit->text((uint64_t)round(fabs(amount) * unit->scale))
                       : (struct units_text){"0"};
}

struct units_text table_time_text(double ms)
{
    return table_amount_text(&metric_nanoseconds, ms);
}

void table_moment(struct table *table, double ms)
{
    table_cell(table, "%.3f s", ms / 1000);
}

void table_time(struct table *table, double ms)
{
    table_cell(table, "%s", table_time_text(ms).text);
}

void table_share(struct table *table, double part, double whole)
{
    table_cell(table, "%.1f%%", whole > 0 ? 100 * part / whole : 0);
}

static size_t columns_of(const char *text)
{
    size_t used;
    fitting(text, ENDLESS, &used);
    return used;
}

static void choose_widths(const struct table *table, size_t room, size_t *widths)
{
    size_t columns = strlen(table->alignments), total = columns * strlen(GAP);

    memset(widths, 0, columns * sizeof *widths);
    for (size_t i = 0; i < table->cells.count; i++) {
        size_t used = columns_of(table->cells.items[i]);
        if (room != ENDLESS || used <= PADDED_WIDTH_MAX)
            widths[i % columns] = MAX(widths[i % columns], MIN(used, room));
    }
    for (size_t i = 0; i < columns; i++)
        total += widths[i];
    for (; total > room; total--) {
        size_t widest = 0, most = 0;
        for (size_t i = 0; i < columns; i++) {
            if (table->alignments[i] != 'r' && widths[i] > most) {
                most = widths[i];
                widest = i;
            }
        }
        if (most <= CUT_WIDTH_LEAST)
            return;
        widths[widest]--;
    }
}

static void shorten_functions(struct table *table, const size_t *widths)
{
    size_t columns = strlen(table->alignments);

    for (size_t i = 0; i < table->cells.count; i++) {
        char **cell = &table->cells.items[i];
        if (table->alignments[i % columns] != 'f' || columns_of(*cell) <= widths[i % columns])
            continue;
        int indent = (int)strspn(*cell, " ");
        char *brief = short_name_new(*cell + indent);
        free(*cell);
        *cell = memory_printf("%*s%s", indent, "", brief);
        free(brief);
    }
}

static void cut_cells(struct table *table, const size_t *widths)
{
    size_t columns = strlen(table->alignments), used;

    for (size_t i = 0; i < table->cells.count; i++) {
        char *whole = table->cells.items[i];
        size_t width = widths[i % columns], excess = columns_of(whole) - width;
        if (columns_of(whole) <= width)
            continue;
        if (table->alignments[i % columns] == 'p')
            table->cells.items[i] =
                memory_printf(CUT "%s", whole + fitting(whole, excess + strlen(CUT) + 1, &used));
        else
            table->cells.items[i] =
                memory_printf("%.*s" CUT, (int)fitting(whole, width - strlen(CUT), &used), whole);
        free(whole);
    }
}

static void print_row(FILE *out, char *const *cells, const char *alignments, const size_t *widths)
{
    size_t count = strlen(alignments);

    while (count && !*cells[count - 1])
        count--;
    for (size_t i = 0; i < count; i++) {
        int spare = (int)(widths[i] - MIN(widths[i], columns_of(cells[i])));
        fprintf(out, GAP "%*s%s%*s", alignments[i] == 'r' ? spare : 0, "", cells[i],
                alignments[i] != 'r' && i + 1 < count ? spare : 0, "");
    }
    fputc('\n', out);
}

void table_end(struct table *table, FILE *out)
{
    size_t columns = strlen(table->alignments), widths[TABLE_COLUMNS_MAX] = {0};

    if (columns && table->cells.count > columns) {
        locale_t before = enter_utf8();
        size_t room = width_of(out);
        choose_widths(table, room, widths);
        if (room != ENDLESS) {
            shorten_functions(table, widths);
            choose_widths(table, room, widths);
            cut_cells(table, widths);
        }
        fputc('\n', out);
        table_paragraph(out, 0, "%s", table->title);
        for (size_t i = 0; i + columns <= table->cells.count; i += columns)
            print_row(out, &table->cells.items[i], table->alignments, widths);
        leave_utf8(before);
    }
    vec_each (cell, &table->cells)
        free(*cell);
    vec_free(&table->cells);
}

void table_line(FILE *out, const char *format, ...)
{
    struct table table = {.alignments = "l"};
    va_list arguments;
    va_start(arguments, format);
    vec_push(&table.cells, printable_new(format, arguments));
    va_end(arguments);

    locale_t before = enter_utf8();
    cut_cells(&table, &(size_t){width_of(out)});
    leave_utf8(before);
    fprintf(out, "%s\n", table.cells.items[0]);
    free(table.cells.items[0]);
    vec_free(&table.cells);
}

void table_paragraph(FILE *out, int indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = printable_new(format, arguments);
    va_end(arguments);

    locale_t before = enter_utf8();
    for (const char *at = text; *at; at += strspn(at, " ")) {
        int margin = at == text ? indent : indent + 2;
        size_t used, length = fitting(at, width_of(out) - (size_t)margin, &used);
        const char *space = at[length] ? memrchr(at, ' ', length + 1) : NULL;
        if (space && space > at)
            length = (size_t)(space - at);
        fprintf(out, "%*s%.*s\n", margin, "", (int)length, at);
        at += length;
    }
    leave_utf8(before);
    free(text);
}
