package example;

import dev.weft.Weft;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.tomcat.TomcatProtocolHandlerCustomizer;
import org.springframework.context.annotation.Bean;
import org.springframework.core.env.Environment;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.RestController;

/** Spring Boot on Tomcat, with a weft task for each request. It listens on a free port. */
@SpringBootApplication
@RestController
public class SpringBootExample {
    @Bean
    TomcatProtocolHandlerCustomizer<?> runRequestsOnWeft() {
        return handler -> handler.setExecutor(Weft.newThreadPerTaskExecutor());
    }

    @GetMapping("/")
    String hello() throws InterruptedException {
        Thread.sleep(1); // Stands for a call to a database.
        return "Hello from " + Thread.currentThread() + "\n";
    }

    public static void main(String[] args) {
        Environment settings = SpringApplication.run(
                        SpringBootExample.class, "--server.address=127.0.0.1", "--server.port=0")
                .getEnvironment();
        System.out.println("Listening on http://127.0.0.1:" + settings.getProperty("local.server.port") + "/");
    }
}
