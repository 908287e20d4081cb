#include "arrow/export.h"

#include <errno.h>

/* ---- Schemas. `private_data` is a column's name, or the batch's children and their list. ---- */

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    rs_free(schema->private_data);
    schema->release = NULL;
}

static bool start_schema(size_t width, struct ArrowSchema *out) {
    struct ArrowSchema *children = rs_malloc(width * (sizeof *children + sizeof children) + 1);
    *out = (struct ArrowSchema){.format = "+s", .name = "", .private_data = children};
    if (!children) return false;
    out->children = (struct ArrowSchema **)(children + width);
    out->release = release_schema;
    return true;
}

/* On failure it releases the schema. */
static bool add_to_schema(struct ArrowSchema *schema, const char *name, const char *format) {
    size_t size = strlen(name) + 1;
    char *copy = rs_malloc(size);
    if (!copy) {
        release_schema(schema);
        return false;
    }
    struct ArrowSchema *child = (struct ArrowSchema *)schema->private_data + schema->n_children;
    *child = (struct ArrowSchema){.format = format,
                                  .name = memcpy(copy, name, size),
                                  .flags = ARROW_FLAG_NULLABLE,
                                  .release = release_schema,
                                  .private_data = copy};
    schema->children[schema->n_children++] = child;
    return true;
}

bool rs_export_schema(const rs_export *batch, struct ArrowSchema *out) {
    if (!start_schema(batch->width, out)) return false;
    for (size_t i = 0; i < batch->width; i++) {
        const rs_export_column *column = &batch->columns[i];
        if (!add_to_schema(out, column->name, rs_type_arrow_format(column->type))) return false;
    }
    return true;
}

/* ---- Arrays ---- */

typedef struct {
    rs_vector *vector; /* NULL in the batch itself */
    const void *buffers[3];
    struct ArrowArray children[]; /* followed by the list of them */
} holdings;

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++)
        if (array->children[i]->release) array->children[i]->release(array->children[i]);
    rs_vector_release(((holdings *)array->private_data)->vector);
    rs_free(array->private_data);
    array->release = NULL;
}

static holdings *start_array(size_t length, size_t width, struct ArrowArray *out) {
    holdings *held =
        rs_calloc(1, sizeof *held + width * (sizeof *held->children + sizeof *out->children));
    *out = (struct ArrowArray){.length = (int64_t)length, .n_buffers = 1, .private_data = held};
    if (!held) return NULL;
    out->buffers = held->buffers;
    out->children = (struct ArrowArray **)(held->children + width);
    out->release = release_array;
    return held;
}

static bool export_column(rs_vector *vector, struct ArrowArray *out) {
    holdings *held = start_array(vector->length, 0, out);
    if (!held) return false;
    held->vector = rs_vector_retain(vector);
    held->buffers[0] = vector->validity;
    held->buffers[1] = vector->words;
    held->buffers[2] = vector->text.data;
    out->n_buffers = vector->type == RS_TYPE_NULL ? 0 : rs_type_is_text(vector->type) ? 3 : 2;
    out->null_count = (int64_t)vector->null_count;
    return true;
}

bool rs_export_array(const rs_export *batch, struct ArrowArray *out) {
    holdings *held = start_array(batch->length, batch->width, out);
    if (!held) return false;
    for (size_t i = 0; i < batch->width; i++) {
        if (!export_column(batch->columns[i].vector, &held->children[i])) {
            release_array(out);
            return false;
        }
        out->children[out->n_children++] = &held->children[i];
    }
    return true;
}

/* ---- A stream of the one batch ---- */

typedef struct {
    struct ArrowSchema schema;
    struct ArrowArray array; /* not live once it has been given */
} unsent;

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *out) {
    const struct ArrowSchema *own = &((unsent *)stream->private_data)->schema;
    if (!start_schema((size_t)own->n_children, out)) return ENOMEM;
    for (int64_t i = 0; i < own->n_children; i++)
        if (!add_to_schema(out, own->children[i]->name, own->children[i]->format)) return ENOMEM;
    return 0;
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *out) {
    unsent *left = stream->private_data;
    *out = left->array;
    left->array.release = NULL;
    return 0;
}

static const char *get_last_error(struct ArrowArrayStream *stream) {
    (void)stream;
    return "out of memory";
}

static void release_stream(struct ArrowArrayStream *stream) {
    unsent *left = stream->private_data;
    if (left->schema.release) release_schema(&left->schema);
    if (left->array.release) release_array(&left->array);
    rs_free(left);
    stream->release = NULL;
}

bool rs_export_stream(const rs_export *batch, struct ArrowArrayStream *out) {
    unsent *left = rs_calloc(1, sizeof *left);
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, NULL, left};
    if (!left) return false;
    out->release = release_stream;
    if (rs_export_schema(batch, &left->schema) && rs_export_array(batch, &left->array)) return true;
    release_stream(out);
    return false;
}
