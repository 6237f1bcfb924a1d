package dev.weft.test;

import java.util.concurrent.ExecutorService;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledForJreRange;
import org.junit.jupiter.api.condition.JRE;

@Tag("once")
@EnabledForJreRange(min = JRE.JAVA_21)
class JdkExecutorTest extends ExecutorContract {
    @Override
    ExecutorService newExecutor() throws Exception {
        return Support.jdkExecutor();
    }
}
