/* Derivatives of recorded graphs. doc/derivatives.md has the full rules. */
#ifndef WEFT_DERIVATIVE_H
#define WEFT_DERIVATIVE_H

#include <weft/buffer.h>

/* Two slices with the same type and shape. The graph must not use `derivative`. */
typedef struct weft_dual {
    weft_buffer value, derivative;
} weft_dual;

/* A recording is a function from the inputs' values before it to the outputs' values after it. Each
 * of these calls returns a new graph, whose replay changes the buffers as one of `graph` would. On
 * failure it returns NULL, and weft_error has the reason.
 *
 * The tangent also reads the inputs' derivatives, and overwrites those of the outputs. The adjoint
 * reads the outputs' derivatives, and overwrites those of the inputs.
 *
 * The new graph does not depend on the old one, which may be destroyed. To amend the new graph,
 * give weft_amend an event of the original recording. */
WEFT_API weft_graph *weft_graph_tangent(weft_graph *graph, const weft_dual *inputs,
                                        size_t input_count, const weft_dual *outputs,
                                        size_t output_count);
WEFT_API weft_graph *weft_graph_adjoint(weft_graph *graph, const weft_dual *inputs,
                                        size_t input_count, const weft_dual *outputs,
                                        size_t output_count);

/* Relative errors along one random direction. */
typedef struct weft_derivative_errors {
    double tangent; /* against central differences */
    double adjoint; /* against the tangent, by the dot-product identity */
} weft_derivative_errors;

/* Blocks. Replays the graph, its tangent and its adjoint on the queue, at the present values of the
 * buffers, and then restores all buffers. Fails with WEFT_ERR_INVALID if an error is too large to
 * come from rounding. `errors` may be NULL. */
WEFT_API weft_status weft_graph_check_derivatives(weft_queue *queue, weft_graph *graph,
                                                  const weft_dual *inputs, size_t input_count,
                                                  const weft_dual *outputs, size_t output_count,
                                                  weft_derivative_errors *errors);

/* In a body or a helper: gives `value`, but has the derivative of `model`. Both are numbers. An
 * ordinary launch does not evaluate `model`. */
#define WEFT_DIFFERENTIATE_AS(value, model) (weft_never_() ? (model) : (value))

/* In a body or a helper: gives `value`, with a derivative of zero. */
#define WEFT_NO_DERIVATIVE(value) WEFT_DIFFERENTIATE_AS(value, 0)

#endif
