/* The camera's options, for commands that draw. */
#ifndef CLI_SHOT_OPTIONS_H
#define CLI_SHOT_OPTIONS_H

#include "cli/framing.h"
#include "cli/options.h"

/* With everything left to be chosen. */
shot open_shot(void);

option_parser as_up;

/* clang-format off */
#define SHOT_OPTIONS(wish) \
    {"view", "auto|outside|inside", "show the whole scene, or look for a view within it", as_choice, \
     &(wish)->view}, \
    {"eye", "X,Y,Z", "where the camera is", as_vector, &(wish)->eye}, \
    {"target", "X,Y,Z", "what it looks at", as_vector, &(wish)->target}, \
    {"up", "AXIS", "y, z, -y and so on, or X,Y,Z", as_up, &(wish)->up}, \
    {"fov", "DEGREES", "its vertical field of view", as_number, &(wish)->fov}
/* clang-format on */

/* A usage error unless the options make a camera. */
void check_shot(const session *self, const shot *wish);

/* As the options that give it. */
void print_shot(const shot *chosen);

#endif
