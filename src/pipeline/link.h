/* From a description to a state object whose code is compiled but not loaded: the PSO rules. */
#ifndef RK_PIPELINE_LINK_H
#define RK_PIPELINE_LINK_H

#include "pipeline/object.h"

/* Each of these fills in a new object, whose processor and cuda_architecture are set. */
rk_status rk_link(rk_state_object *object, const rk_state_object_desc *desc);
rk_status rk_link_addition(rk_state_object *object, const rk_state_object *base,
                           const rk_state_object_desc *desc);

/* Gives a linked pipeline its fused kernel. */
rk_status rk_fuse(rk_state_object *object, const rk_compile_options *options);

/* The steps of linking. */

/* Compiles libraries, and adds the exports and associations of one subobject. */
rk_status rk_gather_subobject(rk_state_object *object, const rk_subobject *subobject,
                              const rk_compile_options *options);

/* Copies the exports of a collection or pipeline, whose ties can then no longer change. */
rk_status rk_import_object(rk_state_object *object, const rk_state_object *other);

/* Gives each shader its signatures and configs. Hit groups are resolved as far as they can be. */
rk_status rk_apply_associations(rk_state_object *object);

/* Checks each export against its ties, and finds the object's configs and global signature. */
rk_status rk_settle_ties(rk_state_object *object);

RK_INLINE bool rk_may_stay_open(const rk_state_object *object)
{
    return object->collection && object->flags & RK_STATE_OBJECT_ALLOW_OPEN_REFERENCES;
}

RK_INLINE bool rk_is_resolved(const rk_linkage *linkage)
{
    return !linkage->member_names[0] && !linkage->member_names[1] && !linkage->member_names[2];
}

#endif
