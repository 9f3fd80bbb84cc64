#include "format/layout.h"

_Static_assert(sizeof(void *) == 8, "public structs hold pointers where Direct3D has 64-bit addresses");
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "structures are read in place");
_Static_assert(sizeof(rk_accel) == RK_EMPTY_LEAF_AT, "");
_Static_assert(sizeof(rk_box_grid) == 64 && sizeof(rk_node) == 96, "");
_Static_assert(sizeof(rk_leaf) == 24 && sizeof(rk_instance_record) == 64, "");
