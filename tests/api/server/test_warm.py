import gc
import weakref

from topoglot import lm
from topoglot.planning import Ref
from topoglot_api.server.admission import Stored
from topoglot_api.server.warm import WarmModels
from topoglot_tasks.backend import Backend


def test_a_model_is_unloaded_once_gc_has_freed_it(topoglot):
    with Backend() as backend:
        store, models = backend.store, WarmModels(backend.store, 4)
        with store.workspace.folder() as draft:
            lm.train(["a b c"], order=2).save(draft / "model.lm")
            store.publish("aa", draft, {}, {})
        stored = Stored(reference="words", kind="lm", ref=Ref("aa", "model.lm"), digest="")
        loaded = weakref.ref(models.language_model(stored))
        models.unload_freed()
        assert loaded()
        store.delete("aa")
        models.unload_freed()
        gc.collect()
        assert not loaded()
