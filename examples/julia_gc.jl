# Puts Julia's garbage collections on profd's timeline, then makes some garbage.
#
#   cc -shared -fPIC julia_gc.c -o julia_gc.so $(pkg-config --cflags --libs profd)
#   profd stat -- julia julia_gc.jl ./julia_gc.so
using Libdl

function churn()
    kept = [[i] for i in 1:2_000_000]
    for round in 1:10
        kept[round:10:end] = [[i] for i in round:10:length(kept)]
        GC.gc(round % 3 == 0)
    end
    return length(kept)
end

# The callbacks are C functions, because Julia code must not run inside a collection.
function watch_gc(library, on)
    ccall(:jl_gc_set_cb_pre_gc, Cvoid, (Ptr{Cvoid}, Cint), dlsym(library, :before_gc), on)
    ccall(:jl_gc_set_cb_post_gc, Cvoid, (Ptr{Cvoid}, Cint), dlsym(library, :after_gc), on)
end

function main(path)
    library = dlopen(path)
    watch_gc(library, true)
    before_ns = Base.gc_time_ns()
    churn()
    gc_ns = Base.gc_time_ns() - before_ns
    watch_gc(library, false)
    println("Julia's own GC time: $gc_ns ns")
end

main(ARGS[1])
